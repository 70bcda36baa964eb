#include "harness/launcher/hostfile.hpp"

#include <fmt/format.h>
#include <re2/re2.h>

#include <array>
#include <map>

#include "results/common/address.hpp"
#include "results/common/argv.hpp"
#include "results/common/error.hpp"
#include "results/common/files.hpp"
#include "results/common/text.hpp"
#include "results/common/units.hpp"
#include "results/readers/text_source.hpp"

namespace ncclbench::launcher {
namespace {

constexpr std::uint64_t largest_hostfile = 4 * MiB;
constexpr int most_slots = 1024;
constexpr int most_ranks = 1 << 24;

int whole_number(std::string_view what, const std::string& text, int most) {
  const int number = parse_number<int>(text).value_or(0);
  if (number >= 1 && number <= most) return number;
  throw InputError(fmt::format("{} must be from 1 to {}, not '{}'{}", what, most, text,
                               number > most && number < 65536 ? ". A port is written port=" + text : ""));
}

std::string plain_name(std::string_view what, const std::string& text) {
  static const RE2 name(R"(\w[\w.-]{0,252})");
  if (RE2::FullMatch(text, name) || (what == "host" && !contains(text, "%") && IpAddress::parse(text)))
    return text;
  throw InputError(fmt::format("'{}' is not a valid {} name{}", text.substr(0, 80), what,
                               contains(text, "[") ? ". scontrol show hostnames expands a range" : ""));
}

/// [user@]host[:slots], where an IPv6 address may stand in brackets.
ListedHost host_from(std::string word) {
  static const RE2 bracketed(R"(\[([[:xdigit:]:.]+)\](?::(.+))?)");
  static const RE2 with_slots("([^:]*):([^:]*)");
  ListedHost host;
  if (const std::size_t at = word.find('@'); at != std::string::npos) {
    host.user = plain_name("user", word.substr(0, at));
    word.erase(0, at + 1);
  }
  std::string name = word;
  std::string slots;
  const bool counted = RE2::FullMatch(word, with_slots, &name, &slots);
  if (!counted) RE2::FullMatch(word, bracketed, &name, &slots);
  host.name = plain_name("host", name);
  if (counted || !slots.empty()) host.slots = whole_number("slots", slots, most_slots);
  return host;
}

void set_attribute(ListedHost& host, std::string key, const std::string& value) {
  static const RE2 for_one_launcher("max_?(slots|cpu|count)|(slots|cpu|count)_max|ifhn|iface|binding");
  key = lower_case(key);
  std::replace(key.begin(), key.end(), '-', '_');
  if (has(std::array{"slots", "cpu", "count"}, key)) {
    host.slots = whole_number("slots", value, most_slots);
  } else if (key == "port") {
    host.port = whole_number("a port", value, 65535);
  } else if (has(std::array{"user", "username", "user_name"}, key)) {
    host.user = plain_name("user", value);
  } else if (!RE2::FullMatch(key, for_one_launcher)) {
    throw InputError(fmt::format("a host has no '{}'{}", key.substr(0, 80),
                                 suggest(key, {"slots", "cpu", "max_slots", "port", "username"})));
  }
}

std::vector<ListedHost> hosts_on_line(std::string line) {
  static const RE2 comment("//.*");
  static const RE2 wide_space("[\\p{Z}\t\uFEFF]+");
  static const RE2 spaced_sign(" ?(=) ?| ?(:) ");
  RE2::Replace(&line, comment, "");
  RE2::GlobalReplace(&line, wide_space, " ");
  RE2::GlobalReplace(&line, spaced_sign, R"(\1\2)");
  std::vector<ListedHost> hosts;
  for (const std::string& word : split(line, " ,")) {
    const std::size_t equals = word.find('=');
    if (!hosts.empty() && equals != std::string::npos) {
      set_attribute(hosts.back(), word.substr(0, equals), word.substr(equals + 1));
    } else if (!hosts.empty() && parse_number<int>(word)) {
      set_attribute(hosts.back(), "slots", word);
    } else if (has(std::array{"slots", "cpu", "port"}, word.substr(0, word.find(':')))) {
      throw InputError(
          fmt::format("'{}' is not a valid host entry: write HOST slots=N port=N", word.substr(0, 80)));
    } else {
      hosts.push_back(host_from(word));
    }
  }
  return hosts;
}

/// A host that is listed again gains slots.
void merge_listing(ListedHost& host, const ListedHost& again) {
  if (again.port != host.port || again.user != host.user) {
    throw InputError(host.name +
                     " was listed with another port or user, and mpiexec knows a host by its name alone. "
                     "Give each a name of its own in ~/.ssh/config");
  }
  host.slots = host.slots.value_or(1) + again.slots.value_or(1);
}

/// Only the forms that every release of Open MPI reads alike, and no host twice.
bool suits_open_mpi(const std::string& bytes, std::size_t host_count) {
  static const RE2 blank(R"([ \t]*(#[\t -~]*)?)");
  static const RE2 entry(
      R"([ \t]*\w[\w.-]*([ \t]+port=\d+)?[ \t]+(slots|cpu)=\d+([ \t]+(port|max[-_]slots)=\d+)*[ \t]*(#[\t -~]*)?)");
  std::size_t entries = 0;
  for (const std::string& line : split(bytes, "\n")) {
    if (RE2::FullMatch(line, blank)) continue;
    if (!RE2::FullMatch(line, entry)) return false;
    ++entries;
  }
  return entries == host_count;
}

}  // namespace

int Hostfile::slots() const {
  int sum = 0;
  for (const ListedHost& host : hosts) sum += host.slots.value_or(1);
  return sum;
}

void Hostfile::use_port(int port) {
  for (ListedHost& host : hosts) {
    if (host.port) continue;
    host.port = port;
    path.clear();
  }
}

Hostfile parse_hosts(std::string_view text, const std::string& source) {
  static const RE2 next_line(R"(([^\r\n]*)(?:\r*\n|\r|$))", RE2::Latin1);
  Hostfile hostfile;
  std::map<std::string, std::size_t> places;
  re2::StringPiece rest(text.data(), text.size());
  std::string line;
  int slots = 0;
  for (int number = 1; !rest.empty() && RE2::Consume(&rest, next_line, &line); ++number) {
    try {
      for (const ListedHost& host : hosts_on_line(line.substr(0, line.find('#')))) {
        if ((slots += host.slots.value_or(1)) > most_ranks)
          throw InputError("there are over 16 million slots");
        const auto [place, is_new] = places.emplace(lower_case(host.name), hostfile.hosts.size());
        is_new ? hostfile.hosts.push_back(host) : merge_listing(hostfile.hosts[place->second], host);
      }
    } catch (const InputError& error) {
      const bool one_line = number == 1 && line.size() == text.size();
      throw InputError(
          fmt::format("{}{}: {}", source, one_line ? "" : fmt::format(":{}", number), error.what()));
    }
  }
  if (hostfile.hosts.empty()) throw InputError(source + " names no host");
  return hostfile;
}

Hostfile read_hostfile(const std::filesystem::path& path) {
  Hostfile hostfile = parse_hosts(readers::TextSource(path).read_all(largest_hostfile), path);
  const bool lasts = std::filesystem::is_regular_file(path) && !path.string().starts_with("/dev/");
  // Open MPI takes a comma for the start of a second file's name.
  const std::string absolute = std::filesystem::absolute(path).lexically_normal();
  if (lasts && !contains(absolute, ",") &&
      suits_open_mpi(read_file(path).value_or(""), hostfile.hosts.size()))
    hostfile.path = absolute;
  return hostfile;
}

std::string hostfile_text(const Hostfile& hostfile) {
  std::string text;
  for (const ListedHost& host : hostfile.hosts) {
    text += fmt::format("{} slots={}{}\n", host.login(), host.slots.value_or(1),
                        host.port ? fmt::format(" port={}", *host.port) : "");
  }
  return text;
}

}  // namespace ncclbench::launcher
