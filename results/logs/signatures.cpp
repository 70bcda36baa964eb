#include "results/logs/signatures.hpp"

#include <re2/re2.h>
#include <re2/set.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <memory>
#include <mutex>
#include <stdexcept>

#include "results/model/event_kinds.hpp"
#include "results/model/finding_ids.hpp"

namespace ncclbench::logs {
namespace {

constexpr std::array<std::pair<std::string_view, std::string_view>, 8> shorthands{{
    {"{start}", R"((?:^|[:\]] ?))"},  // of a message, behind a prefix that the line reader does not know
    {"{host}", R"((?P<host>\w(?:[\w.-]*\w)?))"},
    {"{name}", R"((?P<name>\w(?:[\w.-]*\w)?))"},
    {"{peer}", R"((?P<peer>[\w.:%-]*\w))"},
    {"{address}", R"((?P<address>\d+\.\d+\.\d+\.\d+|[0-9a-f]*:[0-9a-f]*:[0-9a-f:]+|\w(?:[\w.-]*\w)?))"},
    {"{rank}", R"((?P<rank>\d+))"},
    {"{no_name}",
     "(?:Name or service not known|Temporary failure in name resolution|"
     "No address associated with hostname|nodename nor servname|Name does not resolve)"},
    {"{no_way}",
     "(?:Connection refused|No route to host|Network is unreachable|Connection timed out|"
     "Operation timed out|Host is down|Software caused connection abort)"},
}};

std::string expand(std::string_view pattern) {
  std::string text(pattern);
  for (const auto& [shorthand, meaning] : shorthands) {
    for (auto at = text.find(shorthand); at != std::string::npos; at = text.find(shorthand, at))
      text.replace(at, shorthand.size(), meaning);
  }
  return text;
}

RE2::Options signature_options() {
  RE2::Options options(RE2::Latin1);
  options.set_max_mem(48 << 20);
  return options;
}

RE2::Set compile_signatures() {
  RE2::Set set(signature_options(), RE2::UNANCHORED);
  for (const Signature& signature : signatures()) {
    std::string error;
    if (set.Add(expand(signature.pattern), &error) < 0) throw std::logic_error("bad signature: " + error);
  }
  if (!set.Compile()) throw std::logic_error("the signatures do not fit their memory");
  return set;
}

/// Compiled on first use, since a log matches few.
const RE2& single_pattern(std::size_t place) {
  struct Lazy {
    std::once_flag once;
    std::unique_ptr<RE2> pattern;
  };
  static std::vector<Lazy> all(signatures().size());
  Lazy& lazy = all.at(place);
  std::call_once(lazy.once, [&] {
    lazy.pattern = std::make_unique<RE2>(expand(signatures()[place].pattern), RE2::Latin1);
  });
  return *lazy.pattern;
}

}  // namespace

const std::vector<Signature>& signatures() {
  static const std::vector<Signature> table{
#define SIGNATURE(kind, role, pattern) {kind, Role::role, pattern},
#include "results/logs/signatures.def"
#undef SIGNATURE
  };
  return table;
}

void match_signatures(std::string_view text, std::vector<int>& places) {
  static const RE2::Set set = compile_signatures();
  set.Match({text.data(), text.size()}, &places);
  std::sort(places.begin(), places.end());
}

Capture capture(int place, std::string_view text) {
  const RE2& pattern = single_pattern(static_cast<std::size_t>(place));
  std::vector<re2::StringPiece> groups(static_cast<std::size_t>(pattern.NumberOfCapturingGroups()) + 1);
  Capture taken;
  if (!pattern.Match({text.data(), text.size()}, 0, text.size(), RE2::UNANCHORED, groups.data(),
                     static_cast<int>(groups.size())))
    return taken;
  constexpr std::size_t longest_wording = 16;
  for (const char letter : groups[0].substr(0, longest_wording)) {
    if (std::isalpha(static_cast<unsigned char>(letter)) != 0) taken.wording += letter;
  }
  constexpr std::size_t longest_value = 200;
  for (const auto& [key, index] : pattern.NamedCapturingGroups()) {
    const re2::StringPiece value = groups[static_cast<std::size_t>(index)].substr(0, longest_value);
    if (!value.empty()) taken.details.emplace(key, std::string(value.data(), value.size()));
  }
  return taken;
}

}  // namespace ncclbench::logs
