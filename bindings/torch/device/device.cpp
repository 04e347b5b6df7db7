// What PyTorch asks of any device: a guard, hooks, generators and an allocator. There is one
// device, the library's default, and work on it is ordered, so it has one stream.
#include "device/generator.h"
#include "device/storage.h"

#include <ATen/CPUGeneratorImpl.h>
#include <ATen/EmptyTensor.h>
#include <ATen/SDPBackend.h>
#include <ATen/detail/PrivateUse1HooksInterface.h>
#include <ATen/native/transformers/attention.h>
#include <c10/core/CPUAllocator.h>
#include <c10/core/impl/DeviceGuardImplInterface.h>

namespace lt {
namespace {

const c10::Device THE_DEVICE(DEVICE_TYPE, 0);

void finish_all() {
  record(start_all);
  if (lt_wait() != LT_OK) raise_failure();
}

struct Guard : c10::impl::NoOpDeviceGuardImpl<DEVICE_TYPE> {
  c10::Device exchangeDevice(c10::Device) const override {
    return THE_DEVICE;
  }
  c10::Device getDevice() const override {
    return THE_DEVICE;
  }
  c10::Stream getStream(c10::Device) const noexcept override {
    return c10::Stream(c10::Stream::DEFAULT, THE_DEVICE);
  }
  c10::Stream getDefaultStream(c10::Device place) const override {
    return getStream(place);
  }
  c10::Stream getNewStream(c10::Device place, int) const override {
    return getStream(place);
  }
  c10::Stream getStreamFromGlobalPool(c10::Device place, bool) const override {
    return getStream(place);
  }
  c10::Stream exchangeStream(c10::Stream) const noexcept override {
    return getStream(THE_DEVICE);
  }
  void record(void **, const c10::Stream &, c10::DeviceIndex, c10::EventFlag) const override {}
  void block(void *, const c10::Stream &) const override {}
  bool queryEvent(void *) const override {
    return true;
  }
  void synchronizeStream(const c10::Stream &) const override {
    finish_all();
  }
  void synchronizeDevice(c10::DeviceIndex) const override {
    finish_all();
  }
};

class Generator : public c10::GeneratorImpl {
public:
  struct State {
    uint64_t seed, draws;
  };

  explicit Generator(bool is_default)
      : GeneratorImpl(THE_DEVICE, c10::DispatchKeySet(c10::DispatchKey::PrivateUse1)),
        is_default_(is_default) {}

  bool is_default() const {
    return is_default_;
  }
  uint64_t draw() {
    std::lock_guard lock(mutex_);
    State state = load();
    store({state.seed, state.draws + 1});
    // An odd multiplier keeps the keys of nearby seeds apart.
    return state.seed * 0x9e3779b97f4a7c15 + state.draws;
  }

  void set_current_seed(uint64_t seed) override {
    store({seed, 0});
  }
  void set_offset(uint64_t draws) override {
    store({load().seed, draws});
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
    State state;
    TORCH_CHECK(bytes.numel() == sizeof state, "this is not the state of an lt generator");
    std::memcpy(&state, bytes.data(), sizeof state);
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

struct Hooks : at::PrivateUse1HooksInterface {
  bool isBuilt() const override {
    return true;
  }
  bool isAvailable() const override {
    return true;
  }
  bool hasPrimaryContext(c10::DeviceIndex) const override {
    return true;
  }
  c10::DeviceIndex deviceCount() const override {
    return 1;
  }
  const at::Generator &getDefaultGenerator(c10::DeviceIndex) const override {
    static const at::Generator *generator = new at::Generator(at::make_generator<Generator>(true));
    return *generator;
  }
  at::Generator getNewGenerator(c10::DeviceIndex) const override {
    return at::make_generator<Generator>(false);
  }
  c10::Allocator *getPinnedMemoryAllocator() const override {
    return c10::GetCPUAllocator();
  }
  void resizePrivateUse1Bytes(const c10::Storage &storage, size_t bytes) const override {
    record([&] { resize_storage(storage, bytes); });
  }
};

// The fused ops have no gradient for the mask. PyTorch composes the other cases.
int64_t choose_attention(const at::Tensor &query, const at::Tensor &key, const at::Tensor &value,
                         const std::optional<at::Tensor> &mask, double dropout, bool,
                         std::optional<double>, bool allows_groups) {
  bool fuses = !(mask && mask->requires_grad()) && query.dim() == 4 && key.dim() == 4 &&
               value.dim() == 4 && query.numel() > 0 && key.numel() > 0 &&
               query.size(0) == key.size(0) && key.sizes() == value.sizes() &&
               (allows_groups ? query.size(1) % key.size(1) == 0 : query.size(1) == key.size(1));
  if (!fuses) return int64_t(at::SDPBackend::math);
  return int64_t(dropout == 0 ? at::SDPBackend::flash_attention : at::SDPBackend::overrideable);
}

C10_REGISTER_GUARD_IMPL(PrivateUse1, Guard);

[[maybe_unused]] const bool is_registered = [] {
  at::RegisterPrivateUse1HooksInterface(new Hooks);
  c10::SetAllocator(DEVICE_TYPE, device_allocator());
  at::native::_fused_sdp_choice_stub.set_privateuse1_dispatch_ptr(choose_attention);
  return true;
}();

Generator &implementation_of(const at::Generator &generator) {
  TORCH_CHECK(generator.device().type() == DEVICE_TYPE, "Expected a generator on lt:0, not on ",
              generator.device());
  return *generator.get<Generator>();
}

} // namespace

Value next_key(const at::Generator &generator) {
  Generator &ours = implementation_of(generator);
  return ours.is_default() ? Value() : Value(lt_scalar_u64(ours.draw()));
}

at::Generator to_cpu_generator(const at::Generator &generator) {
  return at::detail::createCPUGenerator(implementation_of(generator).draw());
}

} // namespace lt
