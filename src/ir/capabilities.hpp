#pragma once

// What the planner needs to know of a back end. Each back end describes itself, so no pass asks which one it plans for.

namespace pixfuse::ir {

struct Capabilities {
    /// The cost of a function of one byte from which a table is quicker, for entries of one byte and for wider ones.
    int byte_table_cost = 0;
    int wide_table_cost = 0;
    /// Whether a table may depend on a uniform load, such as a statistic of an earlier stage.
    bool tables_read_uniforms = false;
    /// Whether a stage can run transposed and still give the caller's coordinates to boxes and extremes.
    bool transposes_coordinates = false;
    /// Whether the totals of rows, and integrals, read transposed images at full speed.
    bool projects_transposed = false;
    bool scans_transposed = false;
    /// The bytes of a long window's results that a thread can hold for one pixel; 0 for any number.
    int window_result_bytes = 0;
    /// The farthest that the stencils of one stage may reach, all together, in pixels.
    int stencil_reach = 0;
};

}  // namespace pixfuse::ir
