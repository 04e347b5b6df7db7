// A generator is a seed and a number of draws. The default one keeps them in the library's stream.
#include "device/generator.h"

#include "device/device.h"

#include <ATen/CPUGeneratorImpl.h>
#include <ATen/EmptyTensor.h>

namespace lt {
namespace {

constexpr uint64_t GOLDEN_RATIO = 0x9e3779b97f4a7c15;

uint64_t scrambled(uint64_t bits) {
  bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
  return bits ^ bits >> 31;
}

// SplitMix64, as in the library's stream, so that a seed means the same to every generator.
uint64_t key_of_stream(uint64_t seed, uint64_t draw) {
  return scrambled(scrambled(seed) + draw * GOLDEN_RATIO);
}

class Generator : public c10::GeneratorImpl {
public:
  struct State {
    uint64_t seed, draws;
    uint64_t version = 2;
  };
  // A state of version 1 has no field for that. It goes on with the keys that it was saved with.
  static constexpr int64_t VERSION_1_BYTES = offsetof(State, version);

  explicit Generator(bool is_default)
      : GeneratorImpl(THE_DEVICE, c10::DispatchKeySet(c10::DispatchKey::PrivateUse1)),
        is_default_(is_default) {}

  bool is_default() const {
    return is_default_;
  }
  uint64_t draw() {
    std::lock_guard lock(mutex_);
    State state = load();
    store({state.seed, state.draws + 1, state.version});
    if (state.version == 1) return state.seed * GOLDEN_RATIO + state.draws;
    return key_of_stream(state.seed, state.draws + 1);
  }

  void set_current_seed(uint64_t seed) override {
    store({seed, 0});
  }
  void set_offset(uint64_t draws) override {
    store({load().seed, draws, own_.version});
  }
  uint64_t get_offset() const override {
    return load().draws;
  }
  uint64_t current_seed() const override {
    return load().seed;
  }
  uint64_t seed() override {
    set_current_seed(c10::detail::getNonDeterministicRandom());
    return current_seed();
  }
  void set_state(const c10::TensorImpl &bytes) override {
    at::detail::check_rng_state(bytes);
    State state = {.version = 1};
    bool fits = bytes.numel() == sizeof state || bytes.numel() == VERSION_1_BYTES;
    if (fits) std::memcpy(static_cast<void *>(&state), bytes.data(), bytes.numel());
    TORCH_CHECK(fits && (state.version == 1 || state.version == 2),
                "this is not the state of an lt generator");
    if (is_default_) state.version = 2;
    store(state);
  }
  c10::intrusive_ptr<c10::TensorImpl> get_state() const override {
    State state = load();
    at::TensorBase bytes = at::detail::empty_cpu({sizeof state}, c10::kByte);
    std::memcpy(bytes.mutable_data_ptr(), &state, sizeof state);
    return bytes.getIntrusivePtr();
  }

private:
  Generator *clone_impl() const override {
    Generator *copy = new Generator(false);
    copy->own_ = load();
    return copy;
  }
  State load() const {
    State state = own_;
    if (is_default_) lt_random_get_state(&state.seed, &state.draws);
    return state;
  }
  void store(State state) {
    own_ = state;
    if (is_default_) lt_random_set_state(state.seed, state.draws);
  }

  bool is_default_;
  State own_ = {c10::default_rng_seed_val, 0};
};

Generator &implementation_of(const at::Generator &generator) {
  TORCH_CHECK(generator.device().type() == DEVICE_TYPE, "Expected a generator on lt:0, not on ",
              generator.device());
  return *generator.get<Generator>();
}

} // namespace

const at::Generator &default_generator() {
  static const at::Generator *generator = new at::Generator(at::make_generator<Generator>(true));
  return *generator;
}

at::Generator new_generator() {
  return at::make_generator<Generator>(false);
}

Value next_key(const at::Generator &generator) {
  Generator &ours = implementation_of(generator);
  return ours.is_default() ? Value() : Value(lt_scalar_u64(ours.draw()));
}

at::Generator to_cpu_generator(const at::Generator &generator) {
  return at::detail::createCPUGenerator(implementation_of(generator).draw());
}

} // namespace lt
