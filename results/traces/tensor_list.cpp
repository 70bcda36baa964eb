#include <fmt/format.h>
#include <re2/re2.h>

#include "results/common/text.hpp"
#include "results/common/units.hpp"
#include "results/readers/line_source.hpp"
#include "results/traces/read_trace.hpp"

namespace ncclbench::traces {
namespace {

constexpr std::size_t most_listed_tensors = 100'000;

/// The sizes on a line, or a size and its name. Nothing where it is no such line.
std::optional<std::vector<std::uint64_t>> sizes_on(std::string line) {
  static const RE2 spaced_unit(R"((?i)(\d) +([kmgt]i?b?|b)\b)");
  RE2::GlobalReplace(&line, spaced_unit, R"(\1\2)");
  // "819.200" and "819,200" may each be one number, grouped by thousands.
  static const RE2 ambiguous(R"(\d{1,3}([., ]\d{3})+)");
  const std::vector<std::string> words = split(line, " \t,;:=[]\"");
  if (RE2::FullMatch(std::string(trim(line)), ambiguous)) return std::nullopt;
  std::vector<std::uint64_t> sizes;
  for (const std::string& word : words) {
    if (RE2::FullMatch(word, ambiguous)) return std::nullopt;
    if (const std::optional<std::uint64_t> size = parse_size(word); size && size <= 1024 * GiB)
      sizes.push_back(*size);
  }
  if (sizes.size() == words.size()) return sizes;
  if (sizes.size() != 1 || words.size() != 2) return std::nullopt;
  return lower_case(words[0]) == "total" ? std::vector<std::uint64_t>() : sizes;
}

}  // namespace

Trace read_tensor_list(readers::TextSource& text) {
  Trace trace{.format = "list", .steps = 1};
  readers::LineSource lines(text);
  while (const std::optional<readers::Line> line = lines.next()) {
    if (line->text.size() + line->prefix.size() >= readers::LineSource::kept_line_bytes)
      text.fail(fmt::format("line {} is longer than 64 KiB: give one size a line", line->number));
    const std::string content(line->text.substr(0, line->text.find('#')));
    const auto sizes = sizes_on(content);
    const bool is_heading = contains(lower_case(content), "size") || contains(lower_case(content), "bytes");
    if (!sizes && is_heading && trace.calls.empty()) continue;
    if (!sizes) {
      text.fail(fmt::format(
          "is no PyTorch trace, no Horovod timeline, and no list of tensor sizes such as 'fc.weight 8M': "
          "line {} is '{}'",
          line->number, trim(content.substr(0, 60))));
    }
    for (const std::uint64_t bytes : *sizes) {
      if (trace.calls.size() == most_listed_tensors) text.fail("lists over 100,000 tensors");
      trace.gradients.push_back({Datatype::float32, bytes});
      trace.calls.push_back({.kind = trace.kinds.number_of({"all_reduce", trace.gradients.back()})});
    }
  }
  return trace;
}

}  // namespace ncclbench::traces
