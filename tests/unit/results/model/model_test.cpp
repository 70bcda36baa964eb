#include <gmock/gmock.h>

#include "results/model/collective.hpp"
#include "results/model/report_json.hpp"

namespace ncclbench {
namespace {

Row timed_row(std::uint64_t bytes, double time_us, double busbw) {
  return {.collective = "all_reduce",
          .datatype = "float",
          .bytes = bytes,
          .time_us = time_us,
          .busbw_GBps = busbw};
}

TEST(Shape, BlocksAreRoundedDownToSixteenBytes) {
  const Shape shape = shape_of(Collective::all_gather, Datatype::float32, 1000, 3);
  EXPECT_EQ(shape.count, 80U);
  EXPECT_EQ(shape.input, 80U);
  EXPECT_EQ(shape.output, 240U);
  EXPECT_EQ(shape.bytes, 960U);
  EXPECT_EQ(shape_of(Collective::alltoall, Datatype::float32, 32, 3).bytes, 0U);
  EXPECT_EQ(shape_of(Collective::all_reduce, Datatype::float64, 1001, 3).bytes, 1000U);
  EXPECT_EQ(shape_of(Collective::all_reduce, Datatype::int8, 8ULL << 30, 8).count, 8ULL << 30);
}

TEST(Summary, CoversTheFirstSeriesOutOfPlace) {
  std::vector<Row> rows{timed_row(0, 1, 0),    timed_row(8, 20, 0.1), timed_row(16, 21, 50),
                        timed_row(32, 22, 7),  timed_row(64, 23, 9),  timed_row(128, 24, 2),
                        timed_row(256, 1, 99), timed_row(4, 1, 99)};
  rows[6].in_place = true;
  rows[7].datatype = "half";
  const Summary summary = summarize(rows);
  EXPECT_EQ(summary.peak_busbw_GBps, 50);
  EXPECT_EQ(summary.sustained_busbw_GBps, 7);
  EXPECT_EQ(summary.latency_us, 20);
  EXPECT_EQ(summarize({}).latency_us, std::nullopt);
}

TEST(ReportJson, UnknownIsNullAndSurvivesARoundTrip) {
  const Json json = Report{.status = Status::ok, .results = {timed_row(8, 20, 0.1)}};
  EXPECT_TRUE(json.at("label").is_null());
  EXPECT_TRUE(json.at("results").at(0).at("wrong").is_null());
  EXPECT_EQ(json.at("status"), "ok");
  EXPECT_EQ(Json(json.get<Report>()), json);
}

TEST(ReportJson, ABadFieldIsNamed) {
  const auto read = [] { return Json::parse(R"({"results": [{"bytes": "many"}]})").get<Report>(); };
  EXPECT_THAT(read, testing::ThrowsMessage<InputError>(testing::StartsWith("results: bytes: ")));
}

}  // namespace
}  // namespace ncclbench
