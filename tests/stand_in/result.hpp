#pragma once

#include <sstream>
#include <stdexcept>
#include <string>

namespace stand_in {

/// The values of ncclResult_t.
enum class Result : int {
  success,
  cuda_error,
  system_error,
  internal_error,
  invalid_argument,
  invalid_usage,
  remote_error,
  in_progress,
};

template <class... Parts>
std::string text(Parts... parts) {
  std::ostringstream stream;
  (stream << ... << parts);
  return stream.str();
}

/// Becomes a call's result, and the text of ncclGetLastError.
struct Failure : std::runtime_error {
  template <class... Parts>
  explicit Failure(Result code, Parts... parts) : std::runtime_error(text(parts...)), result(code) {}

  Result result;
};

template <class... Parts>
void require(bool condition, Result otherwise, const Parts&... parts) {
  if (!condition) throw Failure(otherwise, parts...);
}

}  // namespace stand_in
