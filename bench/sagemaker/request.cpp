#include "bench/sagemaker/request.hpp"

#include <fmt/format.h>

#include <array>

#include "bench/sagemaker/config.hpp"
#include "results/common/error.hpp"
#include "results/common/text.hpp"

namespace ncclbench::sagemaker {
namespace {

constexpr std::array<std::string_view, 3> own_hyperparameters{"command", "ranks_per_host", "wait"};

using ListedOptions = std::map<std::string, CommandOption>;

ListedOptions by_hyperparameter(const std::vector<CommandOption>& of_command) {
  ListedOptions options;
  for (const CommandOption& option : of_command) options[hyperparameter_name(option.flag)] = option;
  for (const char* not_for_users : {"help", "version", "json"}) options.erase(not_for_users);
  return options;
}

[[noreturn]] void refuse_unknown(const std::string& name, const std::string& command,
                                 const ListedOptions& options) {
  std::vector<std::string_view> known(own_hyperparameters.begin(), own_hyperparameters.end());
  for (const auto& option : options) known.push_back(option.first);
  throw InputError(fmt::format("{} has no hyperparameter '{:.80}'{}", command, name, suggest(name, known)));
}

bool is_switched_on(const std::string& name, const std::string& value) {
  const std::string word = lower_case(value);
  if (has(std::array{"true", "yes", "on", "1"}, word)) return true;
  if (has(std::array{"false", "no", "off", "0"}, word)) return false;
  throw InputError(fmt::format("the hyperparameter {} is true or false, not '{:.80}'", name, value));
}

std::optional<int> count_from(const Settings& hyperparameters, const std::string& name, int most) {
  const std::string value = value_of(hyperparameters, name);
  if (value.empty()) return std::nullopt;
  const int count = parse_number<int>(value).value_or(0);
  if (count >= 1 && count <= most) return count;
  throw InputError(
      fmt::format("the hyperparameter {} is a whole number from 1 to {}, not '{:.80}'", name, most, value));
}

Argv words_for(const std::string& name, const std::string& value, const CommandOption& option,
               const JobLayout& layout) {
  if (name == "trace")
    return is_switched_on(name, value) ? Argv{"--trace=" + (layout.output() / "traces").string()} : Argv{};
  if (!option.takes_value) return is_switched_on(name, value) ? Argv{option.flag} : Argv{};
  // nccl-tests' switches are numbers.
  const bool is_boolean = option.flag != "--label" && has(std::array{"true", "false"}, lower_case(value));
  return {option.flag + "=" + (!is_boolean ? value : is_switched_on(name, value) ? "1" : "0")};
}

}  // namespace

std::string requested_command(const Settings& hyperparameters) {
  const std::vector<std::string_view> commands{"run", "accept", "doctor", "replay"};
  std::string command = value_of(hyperparameters, "command");
  if (command.empty()) return "run";
  if (has(commands, command)) return command;
  throw InputError(
      fmt::format("the hyperparameter command cannot be '{:.80}'{}", command, suggest(command, commands)));
}

TrainingRequest training_request(const Settings& hyperparameters,
                                 const std::vector<CommandOption>& of_command, const JobLayout& layout) {
  TrainingRequest request{.command = requested_command(hyperparameters)};
  const ListedOptions options = by_hyperparameter(of_command);
  for (const auto& [name, value] : hyperparameters) {
    if (has(own_hyperparameters, name)) continue;
    if (!options.contains(name)) refuse_unknown(name, request.command, options);
    if (!value.empty()) request.arguments += words_for(name, value, options.at(name), layout);
  }
  request.arguments += {"--json=" + layout.progress().string()};
  request.strict = has(request.arguments, "--strict");

  request.ranks_per_host = count_from(hyperparameters, "ranks_per_host", 1024);
  request.gpus_per_rank = count_from(hyperparameters, "ngpus", 128).value_or(1) *
                          count_from(hyperparameters, "nthreads", 128).value_or(1);
  if (const std::optional<int> wait = count_from(hyperparameters, "wait", 86'400))
    request.wait = Seconds(*wait);
  if (const double timeout = parse_number<double>(value_of(hyperparameters, "timeout")).value_or(0);
      timeout > 0)
    request.silence = Seconds(std::clamp(timeout, 3.0, 86'400.0));
  return request;
}

}  // namespace ncclbench::sagemaker
