#include "results/reporters/escape.hpp"

#include <cctype>

#include "results/common/text.hpp"

namespace ncclbench::reporters {
namespace {

bool is_one_of(char c, std::string_view characters) { return has(characters, c); }

}  // namespace

std::string escape_markup(std::string_view text) {
  std::string escaped;
  for (const char c : printable(text)) {
    switch (c) {
      case '&': escaped += "&amp;"; break;
      case '<': escaped += "&lt;"; break;
      case '>': escaped += "&gt;"; break;
      case '"': escaped += "&quot;"; break;
      case '\'': escaped += "&#39;"; break;
      default: escaped += c;
    }
    // Valid as UTF-8, but XML forbids U+FFFE and U+FFFF.
    if (escaped.ends_with("\xef\xbf\xbe") || escaped.ends_with("\xef\xbf\xbf")) escaped.back() = '\xbd';
  }
  return escaped;
}

std::string escape_markdown(std::string_view text) {
  const std::string plain = printable(trim(text));
  const auto is_word = [&](std::size_t i) {
    return i < plain.size() && std::isalnum(static_cast<unsigned char>(plain[i])) != 0;
  };
  std::string escaped;
  for (std::size_t i = 0; i < plain.size(); ++i) {
    const char c = plain[i];
    const bool starts_block = plain != "-" && is_one_of(c, "-+=.)") &&
                              plain.find_first_not_of("0123456789") == i && !is_word(i + 1);
    const bool emphasises = c == '_' && !(is_word(i - 1) && is_word(i + 1));
    if (starts_block || emphasises || is_one_of(c, "\\`*[]|#~$")) escaped += '\\';
    escaped += is_one_of(c, "<>&") ? escape_markup({&c, 1}) : std::string(1, c);
  }
  return escaped;
}

std::string csv_text(std::string_view text) {
  std::string field = printable(text);
  if (!trim(field).empty() && is_one_of(trim(field).front(), "=+-@")) field.insert(0, 1, '\'');
  if (field.find_first_of("\",;") == std::string::npos) return field;
  std::string quoted = "\"";
  for (const char c : field) quoted.append(c == '"' ? 2 : 1, c);
  return quoted + '"';
}

std::string escape_prometheus(std::string_view text) {
  std::string escaped;
  for (const char c : printable(text)) {
    if (is_one_of(c, "\\\"")) escaped += '\\';
    escaped += c;
  }
  return escaped;
}

}  // namespace ncclbench::reporters
