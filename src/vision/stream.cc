#include "vision/stream.h"

#include "vision/camera.h"
#include "vision/codecs/codecs.h"

namespace sanderling {
namespace {

using vision::Deadline;
using vision::Engine;

void classify_frame(Engine& engine, const Image& image, const Deadline& deadline,
                    FrameResult& result) {
  result.predictions = select(engine.setup(), engine.rank(image.view(), deadline, result.times));
}

/// `file` is a path or bytes.
template <typename File>
vision::Workers::Work decode_and_classify(File file) {
  return [file = std::move(file)](Engine& engine, const Deadline& deadline, FrameResult& result) {
    vision::Laps laps;
    const Image image = vision::read_image(file, deadline);
    laps.add_to(result.times.decode);
    classify_frame(engine, image, deadline, result);
  };
}

}  // namespace

ClassifierStream::ClassifierStream(std::unique_ptr<State> state) : state_(std::move(state)) {}
ClassifierStream::ClassifierStream(ClassifierStream&&) noexcept = default;
ClassifierStream& ClassifierStream::operator=(ClassifierStream&&) noexcept = default;
ClassifierStream::~ClassifierStream() = default;

ClassifierStream::State& ClassifierStream::state() const {
  if (!state_)
    vision::fail(ErrorCode::kInvalidArgument, "this ClassifierStream has been moved from");
  return *state_;
}

bool ClassifierStream::submit(const ImageView& image, Frame frame, const RunOptions& options) {
  const Deadline started(options);
  if (state().would_refuse()) return false;
  auto work = [rgb = to_rgb(image)](Engine& engine, const Deadline& deadline, FrameResult& result) {
    classify_frame(engine, rgb, deadline, result);
  };
  return state().submit(std::move(work), std::move(frame), started);
}

bool ClassifierStream::submit(const std::filesystem::path& path, Frame frame,
                              const RunOptions& options) {
  return state().submit(decode_and_classify(path), std::move(frame), Deadline(options));
}

bool ClassifierStream::submit(std::span<const std::byte> bytes, Frame frame,
                              const RunOptions& options) {
  return state().submit(decode_and_classify(std::vector(bytes.begin(), bytes.end())),
                        std::move(frame), Deadline(options));
}

std::optional<FrameResult> ClassifierStream::next(const RunOptions& options) {
  return state().next(Deadline(options));
}

std::optional<FrameResult> ClassifierStream::poll() { return state().poll(); }

void ClassifierStream::close() { state().close(); }

}  // namespace sanderling
