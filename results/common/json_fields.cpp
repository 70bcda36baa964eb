#include "results/common/json_fields.hpp"

namespace ncclbench {

std::string dump(const Json& json, int indent) {
  return json.dump(indent, ' ', false, Json::error_handler_t::replace);
}

Json parse_json(std::string_view text) { return Json::parse(text); }

std::string to_cbor(const Json& json) {
  std::string bytes;
  Json::to_cbor(json, bytes);
  return bytes;
}

Json from_cbor(std::string_view bytes) { return Json::from_cbor(bytes); }

}  // namespace ncclbench
