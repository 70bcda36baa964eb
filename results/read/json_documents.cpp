#include "results/read/json_documents.hpp"

#include <fmt/format.h>

#include "results/model/report_json.hpp"
#include "results/read/nccl_tests_document.hpp"
#include "results/support/text.hpp"

namespace ncclbench {
namespace {

constexpr int deepest_nesting = 64;

/// The place after the string that starts at `at`.
std::size_t past_string(std::string_view text, std::size_t at) {
  for (++at; at < text.size() && text[at] != '"'; ++at) {
    if (text[at] == '\\') ++at;
  }
  return std::min(at + 1, text.size());
}

/// The place of the bracket that closes the list of numbers which is the value of the key before `at`, or
/// npos.
std::size_t end_of_number_list(std::string_view text, std::size_t at) {
  const auto open = text.find_first_not_of(": \t\r\n", at);
  if (open == std::string_view::npos || text[open] != '[') return std::string_view::npos;
  const auto close = text.find(']', open);
  return contains(text.substr(open, close - open), "\"") ? std::string_view::npos : close;
}

/// Takes the first document off the text. Nesting is bounded here, before anything recurses into it.
std::string take_document(std::string_view& text, Detail detail) {
  std::string document;
  std::size_t copied = 0;
  std::size_t at = 0;
  for (int depth = 0; at < text.size();) {
    const char c = text[at];
    if (c == '"') {
      const std::size_t end = past_string(text, at);
      const std::string_view key = text.substr(at, end - at);
      at = end;
      if (detail == Detail::everything || (key != "\"samples_us\"" && key != "\"rank_times_us\"")) continue;
      if (const auto close = end_of_number_list(text, at); close != std::string_view::npos) {
        document.append(text.substr(copied, at - copied)).append(":[]");
        copied = at = close + 1;
      }
      continue;
    }
    ++at;
    if ((c == '{' || c == '[') && ++depth > deepest_nesting) {
      throw InputError(fmt::format("JSON is nested more than {} levels deep", deepest_nesting));
    }
    if ((c == '}' || c == ']') && --depth <= 0) break;
  }
  document += text.substr(copied, at - copied);
  text = trim(text.substr(at));
  return document;
}

/// Without the library's own label, "[json.exception.parse_error.101] ".
std::string plain_reason(const std::exception& error) {
  std::string reason = error.what();
  const auto label = reason.find("[json.exception.");
  if (label != std::string::npos) reason.erase(label, reason.find("] ", label) + 2 - label);
  return reason.substr(0, 300);
}

Report read_own_report(const Json& json) {
  const Json version = json.value("schema_version", Json());
  if (!version.is_number()) throw InputError("the report has no number as its schema_version");
  if (version.get<double>() >= report_schema_version + 1) {
    throw InputError(fmt::format(
        "the report is of format version {}, and this ncclbench reads version {}: use a newer one",
        dump(version), report_schema_version));
  }
  if (!json.contains("status")) throw InputError("the report has no status");
  Report report = json.get<Report>();
  for (const Row& row : report.results) {
    const bool possible =
        row.time_us.value_or(0) >= 0 && row.time_us.value_or(0) < 1e18 && row.bytes >> 63 == 0;
    if (!possible) throw InputError("results: a size or a time is negative or out of range");
  }
  return report;
}

Report read_document(const Json& json) {
  const Json schema = json.is_object() ? json.value("schema", Json()) : Json();
  if (schema == Report().schema) return read_own_report(json);
  if (is_nccl_tests_document(json)) return read_nccl_tests_document(json);
  if (schema.is_string()) throw NoRunsError(fmt::format("holds a {} document, not a report", dump(schema)));
  throw NoRunsError("is JSON, but neither an ncclbench report nor what nccl-tests writes with -J");
}

}  // namespace

bool starts_as_json(std::string_view start) {
  const auto first = start.find_first_not_of("[ \t\r\n");
  if (first == std::string_view::npos) return contains(start, "[");
  return start[first] == '{' || start[first] == ']' || trim(start).starts_with("[[[");
}

std::vector<Report> read_json_documents(std::string_view text, Detail detail) {
  std::vector<Report> reports;
  try {
    while (!text.empty()) {
      std::string_view again = text;
      Json json = Json::parse(take_document(text, detail), nullptr, false);
      // Whole this time, so that the error names the right line.
      if (json.is_discarded()) json = Json::parse(take_document(again, Detail::everything));
      if (!json.is_array()) reports.push_back(read_document(json));
      for (std::size_t i = 0; json.is_array() && i < json.size(); ++i)
        reports.push_back(read_document(json[i]));
    }
  } catch (const Json::exception& error) {
    throw InputError("malformed JSON: " + plain_reason(error));
  } catch (const NoRunsError&) {
    throw;
  } catch (const InputError& error) {
    throw InputError(plain_reason(error));
  }
  if (reports.empty()) throw NoRunsError("holds an empty JSON array, and so no run");
  return reports;
}

}  // namespace ncclbench
