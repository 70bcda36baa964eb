#include "harness/messages.hpp"

#include <atomic>
#include <cstdio>

#include "results/support/text.hpp"

namespace ncclbench {
namespace {

std::atomic<bool> messages_are_comments = false;

}  // namespace

void print_messages_as_comments() { messages_are_comments = true; }

std::string as_message(std::string_view text) {
  if (!messages_are_comments) return std::string(text);
  std::string comment;
  for (const std::string& line : split(text, "\n")) comment += "# " + line + "\n";
  return comment;
}

void print_message(std::string_view text) {
  std::string lines;
  for (const std::string& line : split(text, "\n")) lines += "ncclbench: " + printable(line) + "\n";
  std::fputs(as_message(lines).c_str(), stderr);
}

}  // namespace ncclbench
