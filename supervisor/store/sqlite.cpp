#include "store/sqlite.hpp"

#include <sqlite3.h>

namespace gpusup::store {
namespace {

void check(sqlite3* handle, int result) {
  if (result == SQLITE_OK || result == SQLITE_ROW || result == SQLITE_DONE) return;
  throw DatabaseError(sqlite3_errmsg(handle), result == SQLITE_CORRUPT || result == SQLITE_NOTADB);
}

int bind(sqlite3_stmt* statement, int index, const Database::Parameter& parameter) {
  if (const auto* integer = std::get_if<std::int64_t>(&parameter))
    return sqlite3_bind_int64(statement, index, *integer);
  if (const auto* real = std::get_if<double>(&parameter)) return sqlite3_bind_double(statement, index, *real);
  const auto* text = std::get_if<std::string>(&parameter);
  return text == nullptr ? SQLITE_OK : sqlite3_bind_text(statement, index, text->c_str(), -1, SQLITE_TRANSIENT);
}

}  // namespace

Database::Rows::Rows(sqlite3_stmt* statement) : statement_(statement, sqlite3_finalize) {}

bool Database::Rows::next() {
  const int result = sqlite3_step(statement_.get());
  check(sqlite3_db_handle(statement_.get()), result);
  return result == SQLITE_ROW;
}

bool Database::Rows::is_null(int column) const { return sqlite3_column_type(statement_.get(), column) == SQLITE_NULL; }
std::int64_t Database::Rows::integer(int column) const { return sqlite3_column_int64(statement_.get(), column); }
double Database::Rows::real(int column) const { return sqlite3_column_double(statement_.get(), column); }

std::string Database::Rows::text(int column) const {
  return is_null(column) ? "" : reinterpret_cast<const char*>(sqlite3_column_text(statement_.get(), column));
}

Database::Database(const std::filesystem::path& file, bool writable) : handle_(nullptr, sqlite3_close_v2) {
  sqlite3* handle = nullptr;
  const int result =
      sqlite3_open_v2(file.string().c_str(), &handle,
                      writable ? SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE : SQLITE_OPEN_READONLY, nullptr);
  handle_.reset(handle);
  check(handle, result);
  sqlite3_busy_timeout(handle, 1000);
}

void Database::script(const char* statements) {
  check(handle_.get(), sqlite3_exec(handle_.get(), statements, nullptr, nullptr, nullptr));
}

Database::Rows Database::query(const char* statement, const std::vector<Parameter>& parameters) {
  sqlite3_stmt* prepared = nullptr;
  check(handle_.get(), sqlite3_prepare_v2(handle_.get(), statement, -1, &prepared, nullptr));
  Rows rows(prepared);
  int index = 0;
  for (const Parameter& parameter : parameters) check(handle_.get(), bind(prepared, ++index, parameter));
  return rows;
}

}  // namespace gpusup::store
