#include "harness/launcher/ssh_probe.hpp"

#include <fmt/format.h>
#include <re2/re2.h>

#include "results/common/text.hpp"

namespace ncclbench::launcher {
namespace {

constexpr const char* say_function = R"sh(say() { printf '\n@ncclbench %s %s\n' "$1" "$2"; }
)sh";

constexpr const char* look_around = R"sh(
runnable() { [ -f "$1" ] && [ -x "$1" ] && echo "$1"; }
on_path() (
  case $1 in */*) runnable "$1"; exit ;; esac
  IFS=:
  for place in $PATH; do runnable "$place/$1" && exit; done
)
# lacks KEY PROGRAM LIBRARY_PATH
lacks() {
  LD_LIBRARY_PATH=$3 ldd "$2" 2>&1 | while read -r line; do
    case $line in *'ldd: '*) ;; *'not found'* | *'error while loading'*) say "$1" "$line" ;; esac
  done
}
room() { df -Pk "$2" | { read -r _; read -r _ size _ free _ && say "$1" "$size $free"; }; }
call_back() {
  bash -c 'exec 3<>"/dev/tcp/$0/$1"' "${1%/*}" "$port" &
  caller=$!
  (sleep 3; kill "$caller") >/dev/null &
  if wait "$caller"; then say reaches "$1"; else say misses "$1"; fi
  kill $! # or the timer holds the login open
}
look_around() {
  if command -v bash >/dev/null; then for address in $addresses; do call_back "$address" & done; fi
  cd "$work_dir" || say lacks_dir "$work_dir"
  say uid "$(id -u)"
  say machine "$(cat /proc/sys/kernel/random/boot_id)"
  say cpus "$(getconf _NPROCESSORS_ONLN)"
  for gpu in /dev/nvidia[0-9]*; do [ -e "$gpu" ] && say gpu "$gpu"; done
  say path "$PATH"
  for name in $variables; do eval "[ -z \"\${$name+set}\" ] || say variable \"$name=\$$name\""; done
  room shm /dev/shm
  room tmp "${TMPDIR:-/tmp}"
  [ -w "${TMPDIR:-/tmp}" ] || say unwritable "${TMPDIR:-/tmp}"

  found=$(on_path "$daemon") libraries=${LD_LIBRARY_PATH:-}
  say daemon_on_path "$found"
  if runnable "$mpi_dir/$daemon" >/dev/null && ! [ "$found" -ef "$mpi_dir/$daemon" ]; then
    found=$mpi_dir/$daemon libraries=${mpi_dir%/*}/lib${libraries:+:}$libraries
  fi
  say daemon "$found"
  [ -z "$found" ] || lacks daemon_lacks "$found" "$libraries"
  [ -z "$found" ] || say mpi_version "$(echo $("${found%/*}/mpiexec" --version))"

  say program_as_typed "$(on_path "$typed")"
  found=$(runnable "$program" || on_path "$typed" || on_path "${program##*/}")
  say program "$found"
  [ -z "$found" ] || lacks program_lacks "$found" "$libraries"
  [ -z "$found" ] || lacks program_still_lacks "$found" "${library_path:-$libraries}"
  [ -z "$script" ] || [ -r "$script" ] || say lacks_script "$script"
  say ncclbench_version "$(LD_LIBRARY_PATH=${library_path:-$libraries} "${ncclbench:-$found}" --version)"
  wait
  say end yes
}
look_around </dev/null 2>/dev/null
)sh";

}  // namespace

std::string SshProbeResult::answer(const std::string& key) const {
  const auto found = answers.find(key);
  return found == answers.end() ? "" : found->second;
}

Argv SshProbeResult::all(const std::string& key) const {
  Argv values;
  for (auto [place, end] = answers.equal_range(key); place != end; ++place) values.push_back(place->second);
  return values;
}

std::string ssh_probe_script(const MpiexecCommand& line, const LaunchRequirements& needs, bool is_local) {
  static const RE2 identifier(R"([[:alpha:]_]\w*)");
  Argv variables;
  for (const auto& [name, value] : line.variables) {
    if (RE2::FullMatch(name, identifier)) variables.push_back(name);
  }
  const Settings inputs{{"addresses", is_local ? "" : shell_line(needs.addresses)},
                        {"port", std::to_string(needs.port)},
                        {"work_dir", needs.dir},
                        {"variables", shell_line(variables)},
                        {"daemon", line.mpiexec.daemon()},
                        {"mpi_dir", line.mpiexec.dir},
                        {"typed", needs.command.front()},
                        {"program", needs.program},
                        {"script", needs.script},
                        {"library_path", value_of(needs.inherited, "LD_LIBRARY_PATH")},
                        {"ncclbench", needs.is_ncclbench ? "" : needs.ncclbench}};
  std::string script = say_function;
  for (const auto& [name, value] : inputs) script += fmt::format("{}={}\n", name, shell_word(value));
  return script + look_around;
}

std::string hop_script(const std::map<std::string, Argv>& commands) {
  std::string script = say_function;
  for (const auto& [name, command] : commands) {
    script +=
        fmt::format("{{ said=$({} 2>&1 </dev/null) || say hop {}\" $(echo \"$said\" | tail -1)\"; }} &\n",
                    shell_line(command), shell_word(name));
  }
  return script + "wait\nsay end yes\n";
}

std::multimap<std::string, std::string> read_answers(std::string_view output) {
  static const RE2 answer(R"(@ncclbench (\w+) (.*))", RE2::Latin1);
  std::multimap<std::string, std::string> answers;
  for (const std::string& line : split(output, "\r\n")) {
    if (std::string key, value; RE2::FullMatch(line, answer, &key, &value)) answers.emplace(key, value);
  }
  return answers;
}

}  // namespace ncclbench::launcher
