#include <gmock/gmock.h>

#include "bench/sagemaker/outcome.hpp"
#include "bench/sagemaker/request.hpp"

namespace ncclbench::sagemaker {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::StartsWith;

const std::vector<CommandOption> options{{"--trace", true}, {"--strict", false}, {"--ngpus", true}};

TEST(TrainingRequest, PutsTracesAmongTheUploadedFiles) {
  EXPECT_THAT(training_request({{"trace", "True"}, {"strict", "false"}}, options, {}).arguments,
              ElementsAre("--trace=/opt/ml/output/data/traces", StartsWith("--json=")));
}

TEST(TrainingRequest, KnowsHowManyGpusARankTakes) {
  EXPECT_EQ(training_request({{"ngpus", "4"}}, options, {}).gpus_per_rank, 4);
}

TEST(JobOutcome, KeepsTheFixHoweverLongTheRestIs) {
  const std::string much(5000, 'x');
  const Finding finding{.id = "net.mtu",
                        .severity = Severity::error,
                        .summary = much,
                        .evidence = std::vector<Evidence>(9, {Grade::observed, much}),
                        .fix = "lower it\non every host"};
  const std::string failure = outcome_of({.status = Status::failed, .findings = {finding}}, false).failure;
  EXPECT_THAT(failure, AllOf(StartsWith("net.mtu: xxx"), HasSubstr("\nfix: lower it; on every host\n")));
  EXPECT_EQ(failure.size(), 1024);
}

TEST(JobOutcome, AWarningFailsOnlyAStrictJob) {
  const Report report{.status = Status::ok, .findings = {{.id = "run.noisy", .summary = "it is noisy"}}};
  EXPECT_EQ(outcome_of(report, false).failure, "");
  EXPECT_EQ(outcome_of(report, true).failure, "run.noisy: it is noisy");
}

}  // namespace
}  // namespace ncclbench::sagemaker
