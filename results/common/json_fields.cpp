#include "results/common/json_fields.hpp"

#include <istream>
#include <vector>

namespace ncclbench {
namespace {

struct ParseError : Json::exception {
  explicit ParseError(const char* message) : Json::exception(0, message) {}
};

/// Builds a value from the events of the library's parser, and limits its depth. The library's own builder
/// has no such limit, and overflows the stack when it copies a deep member of a growing object.
class ValueBuilder final : public nlohmann::json_sax<Json> {
 public:
  Json take() { return std::move(values_.back()); }

  bool null() override { return add(nullptr); }
  bool boolean(bool value) override { return add(value); }
  bool number_integer(number_integer_t value) override { return add(value); }
  bool number_unsigned(number_unsigned_t value) override { return add(value); }
  bool number_float(number_float_t value, const string_t& /*text*/) override { return add(value); }
  bool string(string_t& value) override { return add(value); }
  bool binary(binary_t& value) override { return add(value); }
  bool key(string_t& name) override {
    keys_.push_back(name);
    return true;
  }
  bool start_object(std::size_t /*size*/) override { return open(); }
  bool start_array(std::size_t /*size*/) override { return open(); }

  bool end_array() override {
    return close(
        Json::array_t(std::make_move_iterator(first_member()), std::make_move_iterator(values_.end())));
  }

  bool end_object() override {
    const std::ptrdiff_t count = values_.end() - first_member();
    Json::object_t object;
    object.reserve(static_cast<std::size_t>(count));
    auto key = keys_.end() - count;
    for (auto value = first_member(); value != values_.end(); ++value) object[*key++] = std::move(*value);
    keys_.erase(keys_.end() - count, keys_.end());
    return close(std::move(object));
  }

  bool parse_error(std::size_t /*position*/, const std::string& /*token*/,
                   const Json::exception& error) override {
    throw ParseError(error.what());
  }

 private:
  bool add(Json value) {
    values_.push_back(std::move(value));
    return true;
  }

  bool open() {
    if (starts_.size() == 64) throw ParseError("it is nested more than 64 levels deep");
    starts_.push_back(std::ssize(values_));
    return true;
  }

  std::vector<Json>::iterator first_member() { return values_.begin() + starts_.back(); }

  bool close(Json container) {
    values_.erase(first_member(), values_.end());
    starts_.pop_back();
    return add(std::move(container));
  }

  std::vector<Json> values_;            // the members so far of all open containers
  std::vector<std::string> keys_;       // the same for the keys of objects
  std::vector<std::ptrdiff_t> starts_;  // where each open container's members begin in `values_`
};

}  // namespace

std::string dump(const Json& json, int indent) {
  return json.dump(indent, ' ', false, Json::error_handler_t::replace);
}

Json parse_json(std::string_view text) {
  ValueBuilder builder;
  Json::sax_parse(text, &builder);
  return builder.take();
}

Json parse_json_or_null(std::string_view text) {
  try {
    return parse_json(text);
  } catch (const ParseError&) {
    return nullptr;
  }
}

Json parse_next_json(std::istream& documents) {
  ValueBuilder builder;
  Json::sax_parse(documents, &builder, Json::input_format_t::json, false);
  return builder.take();
}

std::string to_cbor(const Json& json) {
  std::string bytes;
  Json::to_cbor(json, bytes);
  return bytes;
}

Json from_cbor(std::string_view bytes) { return Json::from_cbor(bytes); }

}  // namespace ncclbench
