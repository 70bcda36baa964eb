#pragma once

// The kinds of event that a log gives, apart from those whose kind is the id of the finding that they state.
// The names in brackets are keys of `Event::details`.

namespace ncclbench::logged {

inline constexpr const char* prefix = "log.";

/// How far a job had come. Each failure has one of these as its detail "phase".
namespace phases {
inline constexpr const char* launch = "launch";
inline constexpr const char* rendezvous = "rendezvous";
inline constexpr const char* init = "init";
inline constexpr const char* first_collective = "first collective";
inline constexpr const char* working = "working";
inline constexpr const char* shutdown = "shutdown";
}  // namespace phases

/// The detail that says why a failure may not be what ended the job.
inline constexpr const char* doubt = "doubt";

// Symptoms: the job failed, but the line does not say why. A signal or a CUDA error is named in (code).
inline constexpr const char* crash = "log.crash";          // a signal that no program sends itself
inline constexpr const char* abort = "log.abort";          // SIGABRT or MPI_Abort
inline constexpr const char* exception = "log.exception";  // an error of the application's own
inline constexpr const char* follow_up = "log.follow-up";  // an exception that usually follows another
inline constexpr const char* peer_lost = "log.peer-lost";  // (peer)
inline constexpr const char* connect_failed = "log.connect-failed";  // (address, reason)
inline constexpr const char* unacknowledged = "log.unacknowledged";  // RDMA's retries ran out (peer)
inline constexpr const char* no_path = "log.no-path";                // a queue pair found no way to its peer
inline constexpr const char* timeout = "log.timeout";                // (sequence, operation, count, missing)
inline constexpr const char* library_error = "log.library-error";    // NCCL's or MPI's bare result code
inline constexpr const char* error = "log.error";                    // any other line that says so
inline constexpr const char* cancelled = "log.cancelled";
inline constexpr const char* exit = "log.exit";        // a launcher's message that a rank failed
inline constexpr const char* cut_off = "log.cut-off";  // the last line, of a job that is neither up nor done
inline constexpr const char* silence = "log.silence";  // the job printed nothing

/// NCCL's RAS logs that a peer's keep-alive messages stopped (address, pid).
inline constexpr const char* ras_silent = "log.ras-silent";

// Facts.
inline constexpr const char* progress = "log.progress";      // the first sign of work done
inline constexpr const char* connected = "log.connected";    // the first communicator that came up
inline constexpr const char* many_hosts = "log.many-hosts";  // the job spans hosts
inline constexpr const char* bootstrap = "log.bootstrap";    // NCCL's choice of interface
inline constexpr const char* devices = "log.devices";        // NCCL's list of sockets or adapters
inline constexpr const char* version = "log.version";        // of NCCL (version, cuda)
inline constexpr const char* driver = "log.driver";          // the newest major release that it runs (cuda)
inline constexpr const char* setting = "log.setting";        // (name, value)
inline constexpr const char* call = "log.call";              // a process's last (sequence, operation, count)
inline constexpr const char* link_local_gid = "log.link-local-gid";
inline constexpr const char* rdma_unusable = "log.rdma-unusable";  // there is an adapter, but not for NCCL
inline constexpr const char* gpudirect_off = "log.gpudirect-off";
inline constexpr const char* rdma_mtu = "log.rdma-mtu";  // of a queue pair (mtu: 1 is 256 bytes, 5 is 4,096)
inline constexpr const char* last_row = "log.last-row";  // of a benchmark that has no end (bytes)
inline constexpr const char* staged_receive = "log.staged-receive";  // a channel without GPUDirect
inline constexpr const char* hint = "log.hint";  // an unknown error has the words of a finding (finding)
inline constexpr const char* waiting = "log.waiting";        // all that were in one call (ranks, sequence)
inline constexpr const char* world_size = "log.world-size";  // (count, or peers)
inline constexpr const char* gloo = "log.gloo";              // the job uses Gloo
inline constexpr const char* open_mpi = "log.open-mpi";      // the job uses Open MPI
inline constexpr const char* consumer_gpu = "log.consumer-gpu";  // one without GPUDirect or peer access
inline constexpr const char* shared_memory_call = "log.shared-memory-call";  // in a traceback
inline constexpr const char* unlimited_memlock = "log.unlimited-memlock";
inline constexpr const char* iommu = "log.iommu";    // RCCL's warning that it is not in pass-through mode
inline constexpr const char* remark = "log.remark";  // a library's advice that no rule judges (advice)
inline constexpr const char* tool = "log.tool";      // what a tool's output shows (tool)
inline constexpr const char* recognised = "log.recognised";  // at least one file was understood
inline constexpr const char* lone_rank = "log.lone-rank";    // a process says that it is rank 0 of 1

}  // namespace ncclbench::logged
