#include <gtest/gtest.h>
#include <unistd.h>

#include <csignal>

#include "harness/os/environment.hpp"
#include "harness/os/subprocess.hpp"

namespace ncclbench::os {
namespace {

std::vector<std::string> entries_of(char** list) {
  std::vector<std::string> entries;
  for (; *list != nullptr; ++list) entries.emplace_back(*list);
  return entries;
}

TEST(Environment, AThreadThatIsReadingKeepsItsWholeList) {
  set_variable_beside_threads("NCCLBENCH_TEST", "old");
  char** const being_read = environ;
  const std::vector<std::string> before = entries_of(being_read);
  set_variable_beside_threads("NCCLBENCH_TEST", "new");
  EXPECT_EQ(environment({"NCCLBENCH_TEST"}), "new");
  set_variable_beside_threads("NCCLBENCH_TEST", nullptr);
  EXPECT_EQ(std::getenv("NCCLBENCH_TEST"), nullptr);
  EXPECT_EQ(entries_of(being_read), before);
}

TEST(Subprocess, AnExitCodeThatCannotBeReadIsNoSuccess) {
  EXPECT_EQ(run_child({"false"}, {.limit = Seconds(60)}).code, 1);
  const auto previous = std::signal(SIGCHLD, SIG_IGN);
  EXPECT_THROW(run_child({"false"}, {.limit = Seconds(60)}), std::system_error);
  std::signal(SIGCHLD, previous);
}

}  // namespace
}  // namespace ncclbench::os
