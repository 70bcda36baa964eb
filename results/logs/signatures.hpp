#pragma once

#include <string_view>
#include <vector>

#include "results/model/process.hpp"

namespace ncclbench::logs {

/// What a line that matches a signature means.
enum class Role {
  // A line gets only the first of these that it matches.
  harmless,               // looks like an error, but is harmless
  ignored_traceback,      // the same, and so is the traceback that follows
  preamble,               // the same, and comes before a launcher has started anything
  fatal,                  // the job failed
  likely,                 // it failed, and for this cause unless another is known
  until_started,          // fatal, unless ranks run after it
  until_connected,        // fatal, unless the ranks connect or work
  fatal_unless_progress,  // fatal, unless work goes on after it
  suspect,   // the cause, if the job fails before more work is done and nothing else explains that
  slowdown,  // slows the job
  began,     // a benchmark starts
  finished,
  progress,
  connected,
  started,
  // It gets all of these.
  fact,
  hint,       // the kind is a guess at the cause, where the line is an error that names none
  launcher,   // the kind is its name
  placement,  // says on which host ranks run
  detail,     // belongs to the message a few lines above
};

inline bool is_exclusive(Role role) { return role < Role::fact; }

struct Signature {
  std::string_view kind;  // of its event
  Role role;
  std::string_view pattern;
};

/// The table in signatures.def.
const std::vector<Signature>& signatures();

/// The places in that table of the signatures that the text matches, in order. One pass, in linear time.
void match_signatures(std::string_view text, std::vector<int>& places);

struct Capture {
  std::string wording;  // the first letters of the match, which tell a signature's alternatives apart
  Settings details;     // what the named groups take
};

/// Takes apart a text that the signature matches. Far slower.
Capture capture(int place, std::string_view text);

}  // namespace ncclbench::logs
