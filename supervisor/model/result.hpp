#pragma once

#include <string>
#include <utility>
#include <variant>

namespace gpusup {

/// An expected failure, in words for the user.
struct Error {
  std::string message;
  std::string remedy;

  [[nodiscard]] std::string text() const { return remedy.empty() ? message : message + ". " + remedy; }
};

/// A value, or the reason why there is none.
template <typename T>
class [[nodiscard]] Result {
 public:
  Result(T value) : held_(std::move(value)) {}
  Result(Error error) : held_(std::move(error)) {}

  explicit operator bool() const { return held_.index() == 0; }
  T& operator*() { return std::get<0>(held_); }
  const T& operator*() const { return std::get<0>(held_); }
  T* operator->() { return &std::get<0>(held_); }
  const T* operator->() const { return &std::get<0>(held_); }
  [[nodiscard]] const Error& error() const { return std::get<1>(held_); }

 private:
  std::variant<T, Error> held_;
};

}  // namespace gpusup
