// The tracer: one object, so that all hooks share their maps. Each header is one source of events.
#include "bpf/async.bpf.h"
#include "bpf/block.bpf.h"
#include "bpf/call_sites.bpf.h"
#include "bpf/filesystems.bpf.h"
#include "bpf/lookout.bpf.h"
#include "bpf/marks.bpf.h"
#include "bpf/sched.bpf.h"
#include "bpf/sightings.bpf.h"
#include "bpf/sweep.bpf.h"
#include "bpf/syscalls.bpf.h"
#include "bpf/writeback.bpf.h"

// The kernel offers its tracing helpers only to programs under a GPL-compatible licence.
char program_license[] SEC("license") = "GPL";
