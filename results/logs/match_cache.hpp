#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace ncclbench::logs {

/// Matches lines against the signatures. A long log repeats a few lines with other numbers in them, so the
/// answer for a form of line is remembered once it has been the same many times.
class MatchCache {
 public:
  struct Form {
    std::uint64_t hash = 0;
    std::uint64_t times = 0;  // in a row with these places
    bool has_codes = false;   // its small numbers may be error codes or signals
    std::vector<int> places;
  };

  /// Valid until the next call.
  const Form& match(std::string_view text);

 private:
  Form& form_of(std::string_view text, std::size_t digits_kept);

  std::vector<Form> forms_{std::size_t{1} << 15};
  std::vector<int> places_;
};

}  // namespace ncclbench::logs
