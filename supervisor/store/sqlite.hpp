#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <stdexcept>
#include <string>
#include <variant>
#include <vector>

struct sqlite3;
struct sqlite3_stmt;

namespace gpusup::store {

struct DatabaseError : std::runtime_error {
  DatabaseError(const std::string& message, bool is_damage) : std::runtime_error(message), damaged(is_damage) {}
  bool damaged;
};

/// Just enough of SQLite. Everything throws DatabaseError, which stops at this folder's public headers.
class Database {
 public:
  using Parameter = std::variant<std::nullptr_t, std::int64_t, double, std::string>;

  class Rows {
   public:
    explicit Rows(sqlite3_stmt* statement);

    bool next();
    [[nodiscard]] bool is_null(int column) const;
    [[nodiscard]] std::int64_t integer(int column) const;
    [[nodiscard]] double real(int column) const;
    [[nodiscard]] std::string text(int column) const;

   private:
    std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)> statement_;
  };

  Database(const std::filesystem::path& file, bool writable);

  void script(const char* statements);
  Rows query(const char* statement, const std::vector<Parameter>& parameters = {});
  void run(const char* statement, const std::vector<Parameter>& parameters) { query(statement, parameters).next(); }

 private:
  std::unique_ptr<sqlite3, int (*)(sqlite3*)> handle_;
};

}  // namespace gpusup::store
