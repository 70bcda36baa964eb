#include "results/common/ranges.hpp"

#include <gmock/gmock.h>

#include <array>

namespace ncclbench {
namespace {

TEST(ParseHostList, ReadsSlurmsForms) {
  EXPECT_THAT(parse_host_list("login,n[08-10,12]"),
              testing::ElementsAre("login", "n08", "n09", "n10", "n12"));
  EXPECT_THAT(parse_host_list("r[1-2]-n[9-10].ib"),
              testing::ElementsAre("r1-n9.ib", "r1-n10.ib", "r2-n9.ib", "r2-n10.ib"));
  EXPECT_THAT(parse_host_list("ip-10-0-0-7,b"), testing::ElementsAre("ip-10-0-0-7", "b"));
}

TEST(ParseHostList, RefusesWhatIsBrokenOrHuge) {
  for (const char* text :
       {"", "n[1-", "n[]", "n[3-1]", "n[a]", ",n", "n[0-2000000000]", "a[0-9999]b[0-9999]"})
    EXPECT_THAT(parse_host_list(text), testing::IsEmpty()) << text;
}

TEST(ParseHostList, RefusesNamesThatAreTooLongTogether) {
  const std::string word(200, 'a');
  const std::string names = word + "[1-65536]";
  EXPECT_EQ(parse_host_list(names).size(), 65536U);
  const std::string zeros(200, '0');
  const std::array texts{word + "[1-900000]", "n[1-900000]" + word, "n[" + zeros + "-900000]",
                         names + "," + names};
  for (const std::string& text : texts) EXPECT_TRUE(parse_host_list(text).empty()) << text;
}

TEST(ParseNumbers, UndoesFormatNumbers) {
  const std::vector numbers{0, 1, 2, 7, 9, 10, 2147483647};
  EXPECT_EQ(parse_numbers(format_numbers(numbers)), numbers);
}

}  // namespace
}  // namespace ncclbench
