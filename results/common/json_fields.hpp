#pragma once

// Converts structs to and from JSON by a list of their fields. This header is slow to compile: include it
// from .cpp files only.

#include <nlohmann/json.hpp>

#include <iosfwd>
#include <optional>
#include <string>

#include "results/common/error.hpp"
#include "results/common/names.hpp"

namespace ncclbench {

using Json = nlohmann::ordered_json;

/// JSON text in which invalid UTF-8 is replaced, not refused.
std::string dump(const Json& json, int indent = -1);

// These keep the library's parsers and writers out of every other translation unit. They throw its
// exceptions, also for text that is nested more than 64 levels deep.
Json parse_json(std::string_view text);
Json parse_json_or_null(std::string_view text);
Json parse_next_json(std::istream& documents);
std::string to_cbor(const Json& json);
Json from_cbor(std::string_view bytes);

}  // namespace ncclbench

template <ncclbench::Named Enum>
struct nlohmann::adl_serializer<Enum> {
  static void to_json(ncclbench::Json& json, Enum value) { json = ncclbench::name(value); }

  static void from_json(const ncclbench::Json& json, Enum& value) {
    const std::optional<Enum> known = ncclbench::from_name<Enum>(json.get<std::string>());
    if (!known) throw ncclbench::InputError("unknown value " + ncclbench::dump(json));
    value = *known;
  }
};

namespace ncclbench {

// What is unknown is null: an empty optional or an empty string.

template <class Value>
Json field_to_json(const Value& value) {
  return value;
}

inline Json field_to_json(const std::string& text) { return text.empty() ? Json() : Json(text); }

template <class Value>
Json field_to_json(const std::optional<Value>& value) {
  return value ? Json(*value) : Json();
}

template <class Value>
void field_from_json(const Json& json, Value& value) {
  json.get_to(value);
}

template <class Value>
void field_from_json(const Json& json, std::optional<Value>& value) {
  json.get_to(value.emplace());
}

/// A missing or null field keeps its default, so that documents from earlier releases open.
template <class Value>
void read_field(const Json& object, const char* key, Value& value) {
  if (!object.is_object()) throw InputError(std::string("expected an object, not a ") + object.type_name());
  const auto found = object.find(key);
  if (found == object.end() || found->is_null()) return;
  try {
    field_from_json(*found, value);
  } catch (const std::exception& error) {
    throw InputError(std::string(key) + ": " + error.what());
  }
}

}  // namespace ncclbench

#define NCCLBENCH_WRITE_FIELD(field) json[#field] = field_to_json(value.field);
#define NCCLBENCH_READ_FIELD(field) read_field(json, #field, value.field);

#define NCCLBENCH_DECLARE_JSON(Type)           \
  void to_json(Json& json, const Type& value); \
  void from_json(const Json& json, Type& value) /* NOLINT(bugprone-macro-parentheses) */

#define NCCLBENCH_DEFINE_JSON(Type, ...)                                                   \
  void to_json(Json& json, const Type& value) {                                            \
    NLOHMANN_JSON_EXPAND(NLOHMANN_JSON_PASTE(NCCLBENCH_WRITE_FIELD, __VA_ARGS__))          \
  }                                                                                        \
  void from_json(const Json& json, Type& value) { /* NOLINT(bugprone-macro-parentheses) */ \
    NLOHMANN_JSON_EXPAND(NLOHMANN_JSON_PASTE(NCCLBENCH_READ_FIELD, __VA_ARGS__))           \
  }                                                                                        \
  static_assert(true)
