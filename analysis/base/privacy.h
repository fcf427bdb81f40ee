// Every string that can reach a report has one of these types, which says what --redact does with it.
// The redactor does not compile with a plain std::string in a Report.
#pragma once

#include <string>
#include <utility>

namespace wbt {

enum class Privacy {
    open,
    path,
    program,
    host,
    table,
    login,
    layer,
    mount_options,
    value,
    sentence,
    dropped
};

template <Privacy privacy>
struct Text : std::string {
    using std::string::string;
    Text(std::string text) : std::string(std::move(text)) {}
    template <Privacy other>
    Text(const Text<other>&) requires(privacy == Privacy::open) = delete;
};

using PublicText = Text<Privacy::open>;  // wbtrace's or the kernel's own words; no user chooses them
using PathText = Text<Privacy::path>;    // of a file, a device, a file system or a cgroup
using ProgramText = Text<Privacy::program>;
using HostText = Text<Privacy::host>;
using TableText = Text<Privacy::table>;
using LoginText = Text<Privacy::login>;  // a server's user, database or application
using LayerText = Text<Privacy::layer>;  // "dm-0 (vg-data)"
using MountOptionsText = Text<Privacy::mount_options>;
using ValueText = Text<Privacy::value>;        // of a setting: kept if it is a number or a known word
using SentenceText = Text<Privacy::sentence>;  // ours, citing absolute paths and the report's other names
using DroppedText = Text<Privacy::dropped>;    // another program's words

}  // namespace wbt
