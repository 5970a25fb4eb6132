#include "model/pattern.hpp"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <fmt/format.h>
#include <pcre2.h>

#include <array>

namespace gpusup {
namespace {

// Bounds the backtracking that one line can cost the event loop to about a millisecond.
constexpr std::uint32_t match_limit = 200'000;

template <typename T>
using Owned = std::unique_ptr<T, void (*)(T*)>;

PCRE2_SPTR bytes(const char* text) { return reinterpret_cast<PCRE2_SPTR>(text); }

}  // namespace

struct Pattern::Compiled {
  std::string source;
  Owned<pcre2_code> code;
  Owned<pcre2_match_data> match{pcre2_match_data_create_from_pattern(code.get(), nullptr), pcre2_match_data_free};
  Owned<pcre2_match_context> limits{pcre2_match_context_create(nullptr), pcre2_match_context_free};
};

Result<Pattern> Pattern::compile(const std::string& source) {
  int error = 0;
  PCRE2_SIZE offset = 0;
  Owned<pcre2_code> code(pcre2_compile(bytes(source.c_str()), source.size(), 0, &error, &offset, nullptr),
                         pcre2_code_free);
  if (!code) {
    std::array<PCRE2_UCHAR, 256> message{};
    pcre2_get_error_message(error, message.data(), message.size());
    return Error{fmt::format("this is not a valid pattern: {} at character {}",
                             reinterpret_cast<const char*>(message.data()), offset),
                 "Patterns are Perl-style regular expressions; put \\ before a literal ( [ . * + or ?."};
  }
  pcre2_jit_compile(code.get(), PCRE2_JIT_COMPLETE);
  auto compiled = std::make_shared<Compiled>(Compiled{source, std::move(code)});
  pcre2_set_match_limit(compiled->limits.get(), match_limit);
  return Pattern(std::move(compiled));
}

bool Pattern::matches(std::string_view text) const {
  return pcre2_match(compiled_->code.get(), bytes(text.empty() ? "" : text.data()), text.size(), 0, 0,
                     compiled_->match.get(), compiled_->limits.get()) > 0;
}

std::optional<Pattern::Groups> Pattern::search(std::string_view text) const {
  if (!matches(text)) return std::nullopt;
  const PCRE2_SIZE* bounds = pcre2_get_ovector_pointer(compiled_->match.get());
  Groups groups(group_count() + 1);
  for (std::size_t i = 0; i < groups.size(); ++i) {
    if (bounds[2 * i] != PCRE2_UNSET) groups[i] = text.substr(bounds[2 * i], bounds[2 * i + 1] - bounds[2 * i]);
  }
  return groups;
}

std::size_t Pattern::group_count() const { return pcre2_get_ovector_count(compiled_->match.get()) - 1; }

std::optional<std::size_t> Pattern::group_named(const char* name) const {
  const int number = pcre2_substring_number_from_name(compiled_->code.get(), bytes(name));
  return number > 0 ? std::optional<std::size_t>(number) : std::nullopt;
}

const std::string& Pattern::source() const { return compiled_->source; }

}  // namespace gpusup
