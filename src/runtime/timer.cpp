#include "pixfuse/timer.hpp"

#include "runtime/queue.hpp"

namespace pixfuse {

Timer::Timer(const Stream& stream) : stream_(stream), clock_(stream.queue()->backend().make_clock()) { restart(); }

void Timer::restart() { clock_->start(); }

double Timer::elapsed_seconds() { return clock_->elapsed_seconds(); }

}  // namespace pixfuse
