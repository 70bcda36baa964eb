#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace ncclbench::launcher {

/// The name and the user hold nothing that a shell or ssh could take for syntax.
struct ListedHost {
  std::string name;
  std::string user;
  std::optional<int> port;  // of its sshd
  std::optional<int> slots;

  std::string login() const { return user.empty() ? name : user + "@" + name; }
};

struct Hostfile {
  std::vector<ListedHost> hosts;  // each once
  std::string path;               // only where Open MPI would read the same from that file

  /// A host that names no slots counts as one.
  int slots() const;

  /// Gives this port to the hosts that name none.
  void use_port(int port);
};

/// Reads Open MPI's, MPICH's and Horovod's forms. Throws InputError, with the line.
Hostfile read_hostfile(const std::filesystem::path& path);

/// The same for text, such as -H's "a:8,b:8". `source` names it in errors.
Hostfile parse_hosts(std::string_view text, const std::string& source);

/// In Open MPI's form.
std::string hostfile_text(const Hostfile& hostfile);

}  // namespace ncclbench::launcher
