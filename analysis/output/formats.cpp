#include "analysis/output/formats.h"

namespace wbt {

Result<void> write_report(const Report& report, Format format, const TextStyle& style, const Output& write) {
    if (format == Format::json) return write_json(report, write);
    if (format == Format::csv) return write(render_csv(report));
    if (format == Format::html) return write(render_html(report));
    return write(format == Format::perfetto ? render_perfetto(report) : render_text(report, style));
}

}  // namespace wbt
