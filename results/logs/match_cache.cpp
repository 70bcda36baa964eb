#include "results/logs/match_cache.hpp"

#include <re2/re2.h>

#include <bit>

#include "results/logs/signatures.hpp"

namespace ncclbench::logs {
namespace {

/// Of the text with each number blanked, unless it has at most so many digits. Pointers count as numbers.
std::uint64_t hash_of_form(std::string_view text, std::size_t digits_kept) {
  const auto is_digit = [](char c) { return c >= '0' && c <= '9'; };
  const auto mix = [](std::uint64_t hash, std::uint64_t value) { return hash * 131 + value; };
  std::uint64_t hash = digits_kept + 1;
  for (const char *at = text.data(), *end = at + text.size(); at != end;) {
    if (!is_digit(*at)) {
      hash = mix(hash, static_cast<unsigned char>(*at++));
      continue;
    }
    std::uint64_t number = 0;
    const char* start = at;
    while (at != end && (is_digit(*at) || (*at >= 'a' && *at <= 'f') || *at == 'x'))
      number = mix(number, static_cast<unsigned char>(*at++));
    hash = mix(std::rotl(hash, 29), static_cast<std::size_t>(at - start) <= digits_kept ? number : '0');
  }
  return hash * 0x9e3779b97f4a7c15;
}

/// Every signature that tells an error from a normal line by a number has one of these words.
bool may_hold_codes(std::string_view text) {
  static const RE2 words("(?i)code|status|signal|err|xid|fail|exit|locked|driverversion|bit ecc|oom",
                         RE2::Latin1);
  return RE2::PartialMatch({text.data(), text.size()}, words);
}

}  // namespace

MatchCache::Form& MatchCache::form_of(std::string_view text, std::size_t digits_kept) {
  const std::uint64_t hash = hash_of_form(text, digits_kept);
  Form& form = forms_[(hash >> 40) % forms_.size()];
  if (form.hash != hash) {
    form.hash = hash;
    form.times = 0;
    form.has_codes = false;
  }
  return form;
}

const MatchCache::Form& MatchCache::match(std::string_view text) {
  constexpr std::uint64_t times_to_trust = 32;
  constexpr std::size_t digits_of_a_code = 3;
  Form* form = &form_of(text, 0);
  if (form->times == times_to_trust && !form->has_codes) form->has_codes = may_hold_codes(text);
  if (form->has_codes) form = &form_of(text, digits_of_a_code);
  if (form->times < times_to_trust) {
    match_signatures(text, places_);
    if (places_ != form->places) form->times = 0;
    form->places.swap(places_);
  }
  ++form->times;
  return *form;
}

}  // namespace ncclbench::logs
