#include "bench/sagemaker/config.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <re2/re2.h>

#include "results/common/json_fields.hpp"
#include "results/common/text.hpp"
#include "results/common/units.hpp"

namespace ncclbench::sagemaker {
namespace {

Json read_object(readers::TextSource& text) {
  try {
    Json json = parse_json(text.read_all(MiB));
    if (!json.is_object()) text.fail("it must hold one JSON object");
    return json;
  } catch (const Json::exception& error) {
    const std::string_view message = error.what();
    text.fail(fmt::format("it is not JSON: {}", trim(message.substr(message.find(']') + 1))));
  }
}

std::string scalar_text(const std::string& name, const Json& value) {
  if (value.is_structured()) throw InputError(fmt::format("the hyperparameter {} cannot be nested", name));
  return value.is_string() ? value.get<std::string>() : value.is_null() ? "" : dump(value);
}

/// The service passes only strings. The SDK makes them with json.dumps in some classes and str in others.
Json decoded(std::string_view value) {
  std::string text(trim(value));
  if (text == "None" || text == "null") return nullptr;
  if (text.starts_with('[') && !contains(text, "\"")) std::ranges::replace(text, '\'', '"');
  const Json json = parse_json_or_null(text);
  return json.is_string() || json.is_array() ? json : Json(text);
}

void add_hyperparameter(Settings& settings, std::string_view spelling, const Json& given) {
  const std::string name = hyperparameter_name(spelling);
  if (name.starts_with("sagemaker_") || name == "_tuning_objective_metric") return;
  const Json value = given.is_string() ? decoded(given.get<std::string>()) : given;
  Argv items;
  if (value.is_array()) {
    for (const Json& item : value) items.push_back(scalar_text(name, item));
  } else {
    items.push_back(scalar_text(name, value));
  }
  if (!settings.emplace(name, fmt::format("{}", fmt::join(items, ","))).second)
    throw InputError(fmt::format("the hyperparameter {} is given twice", name));
}

}  // namespace

Resources read_resources(readers::TextSource text) {
  const Json json = read_object(text);
  Resources resources;
  try {
    read_field(json, "current_host", resources.current_host);
    read_field(json, "hosts", resources.hosts);
    read_field(json, "network_interface_name", resources.interface);
  } catch (const InputError& error) {
    text.fail(error.what());
  }
  // They go into ssh's configuration and onto mpiexec's line.
  static const RE2 plain(R"([[:alnum:]][\w.-]{0,252})");
  for (const std::string& host : resources.hosts) {
    if (!RE2::FullMatch(host, plain)) text.fail(fmt::format("'{:.80}' is not a host name", printable(host)));
  }
  if (!resources.interface.empty() && !RE2::FullMatch(resources.interface, plain))
    text.fail(fmt::format("'{:.80}' is not an interface name", printable(resources.interface)));
  if (sorted_unique(resources.hosts).size() != resources.hosts.size()) text.fail("a host is listed twice");
  if (!has(resources.hosts, resources.current_host))
    text.fail(fmt::format("current_host '{:.80}' is not among its hosts", resources.current_host));
  return resources;
}

Settings read_hyperparameters(readers::TextSource text) {
  const Json json = read_object(text);
  Settings settings;
  for (const auto& item : json.items()) add_hyperparameter(settings, item.key(), item.value());
  return settings;
}

Settings parse_hyperparameters(const Argv& assignments) {
  Settings settings;
  for (const std::string& word : assignments) {
    const std::size_t equals = word.find('=');
    if (equals == std::string::npos)
      throw InputError(fmt::format("'{:.80}' is not a hyperparameter: write NAME=VALUE", word));
    add_hyperparameter(settings, word.substr(0, equals), word.substr(equals + 1));
  }
  return settings;
}

std::string hyperparameter_name(std::string_view spelling) {
  std::string name = lower_case(trim(spelling));
  name.erase(0, name.find_first_not_of('-'));
  std::ranges::replace(name, '-', '_');
  return name;
}

}  // namespace ncclbench::sagemaker
