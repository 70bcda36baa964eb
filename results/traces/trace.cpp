#include "results/traces/trace.hpp"

#include <array>

#include "results/common/error.hpp"
#include "results/common/text.hpp"

namespace ncclbench::traces {
namespace {

struct ElementType {
  std::string_view names;  // between bars, in lower case
  Datatype datatype;       // one that NCCL has, of the same size or a whole fraction of it
  int parts = 1;
};

constexpr std::array<ElementType, 14> element_types{{
    {"|float|float32|", Datatype::float32},
    {"|double|float64|", Datatype::float64},
    {"|half|float16|short|short int|int16|uint16|short unsigned int|unsigned short|", Datatype::half},
    {"|bfloat16|", Datatype::bfloat16},
    {"|int|int32|qint32|", Datatype::int32},
    {"|uint32|unsigned int|", Datatype::uint32},
    {"|long|long int|long long|long long int|int64|", Datatype::int64},
    {"|uint64|long unsigned int|unsigned long|", Datatype::uint64},
    {"|char|signed char|int8|qint8|", Datatype::int8},
    {"|byte|unsigned char|uint8|quint8|bool|float8_e8m0fnu|float4_e2m1fn_x2|", Datatype::uint8},
    {"|float8_e4m3fn|float8_e4m3fnuz|", Datatype::f8e4m3},
    {"|float8_e5m2|float8_e5m2fnuz|", Datatype::f8e5m2},
    {"|complexfloat|complex<float>|", Datatype::float32, 2},
    {"|complexdouble|complex<double>|", Datatype::float64, 2},
}};

}  // namespace

std::uint32_t CallKinds::number_of(const CallKind& kind) {
  const auto [place, added] = numbers_.try_emplace(kind, static_cast<std::uint32_t>(kinds_.size()));
  if (added) kinds_.push_back(kind);
  if (kinds_.size() > 100'000) throw InputError("has over 100,000 different calls: record fewer steps");
  return place->second;
}

void require_event_limit(std::size_t count) {
  if (count > 10'000'000) throw InputError("has over 10 million calls and launches: record fewer steps");
}

std::string collective_called(std::string_view word) {
  // The longer of two that begin alike comes first.
  constexpr std::array<std::pair<std::string_view, std::string_view>, 14> beginnings{{
      {"allreducebarrier", "barrier"},
      {"allreduce", "all_reduce"},
      {"sparseallreduce", "all_reduce"},
      {"adasum", "all_reduce"},
      {"allgather", "all_gather"},
      {"reducescatter", "reduce_scatter"},
      {"alltoall", "alltoall"},
      {"broadcast", "broadcast"},
      {"reduce", "reduce"},
      {"gather", "gather"},
      {"scatter", "scatter"},
      {"send", "send"},
      {"recv", "recv"},
      {"barrier", "barrier"},
  }};
  const std::string own = lower_case(word.substr(0, std::min<std::size_t>(word.find(' '), 64)));
  std::string plain = own;
  std::erase(plain, '_');
  for (const auto& [beginning, collective] : beginnings) {
    if (plain.starts_with(beginning)) return std::string(collective);
  }
  return own.empty() ? "unnamed" : own;
}

std::optional<Tensor> tensor_of(std::string_view type, double elements) {
  if (type.starts_with("c10::")) type.remove_prefix(5);
  const std::string wanted = '|' + lower_case(type) + '|';
  for (const ElementType& known : element_types) {
    if (!contains(known.names, wanted)) continue;
    const double bytes = elements * known.parts * static_cast<double>(size_of(known.datatype));
    if (bytes >= 0 && bytes <= 0x1p40) return Tensor{known.datatype, static_cast<std::uint64_t>(bytes)};
  }
  return std::nullopt;
}

}  // namespace ncclbench::traces
