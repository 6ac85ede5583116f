// An Oclgrind plug-in that appends a program's global memory accesses to one file, and its launches and copies to another.
#include <oclgrind/Context.h>
#include <oclgrind/KernelInvocation.h>
#include <oclgrind/Memory.h>
#include <oclgrind/Plugin.h>

#include <mutex>
#include <utility>

namespace oclgrind {
// Its own header needs LLVM's.
class Kernel {
  public:
    const std::string& getName() const;
};
}  // namespace oclgrind

using namespace oclgrind;

namespace {

constexpr size_t PAGE_BYTES = 4096;
constexpr size_t FIRST_ADDRESS = 0x10000000;

FILE* appended(const char* variable) {
    const char* path = getenv(variable);
    FILE* file = path ? fopen(path, "a") : nullptr;
    if (!file) {
        perror(variable);
        abort();
    }
    return file;
}

// All contexts of a program share the files and one address space.
struct Shared {
    FILE* trace = appended("SOCSWEEP_PROFILE_TRACE");
    FILE* events = appended("SOCSWEEP_PROFILE_EVENTS");
    size_t next_address = FIRST_ADDRESS;
    std::map<const Context*, Plugin*> plugins;
    std::mutex lock;
};

Shared& shared() {
    static Shared& only = *new Shared;
    return only;
}

class Tracer : public Plugin {
  public:
    using Plugin::Plugin;

    // This makes Oclgrind run the work-groups one after another, in order.
    bool isThreadSafe() const override { return false; }

    void memoryAllocated(const Memory* memory, size_t address, size_t size, cl_mem_flags flags, const uint8_t*) override {
        if (!is_global(memory)) return;
        const std::lock_guard<std::mutex> guard(shared().lock);
        starts[memory->extractBuffer(address)] = shared().next_address;
        shared().next_address += (size + PAGE_BYTES - 1) / PAGE_BYTES * PAGE_BYTES;
        note(memory, "buffer", size);
        if (flags & CL_MEM_USE_HOST_PTR) note(memory, "to_device", size);
    }

    void hostMemoryStore(const Memory* memory, size_t, size_t size, const uint8_t*) override { note(memory, "to_device", size); }
    void hostMemoryLoad(const Memory* memory, size_t, size_t size) override { note(memory, "from_device", size); }

    void memoryMap(const Memory* memory, size_t, size_t, size_t size, cl_map_flags flags) override {
        if (flags & CL_MAP_READ) note(memory, "from_device", size);
        if (flags & (CL_MAP_WRITE | CL_MAP_WRITE_INVALIDATE_REGION)) note(memory, "to_device", size);
    }

    void kernelEnd(const KernelInvocation* launch) override {
        if (fflush(shared().trace) != 0 || ferror(shared().trace)) {
            perror("cannot write the trace");
            abort();
        }
        fprintf(shared().events, "launch %s\n", launch->getKernel()->getName().c_str());
        for (const char* operation : {"read", "write", "atomic"}) {
            const Count count = std::exchange(counts[operation[0]], {});
            fprintf(shared().events, "%ss %zu\n%s_bytes %zu\n", operation, count.accesses, operation, count.bytes);
        }
        fflush(shared().events);
    }

    void memoryLoad(const Memory* memory, const WorkItem*, size_t address, size_t size) override { add("read", memory, address, size); }
    void memoryLoad(const Memory* memory, const WorkGroup*, size_t address, size_t size) override { add("read", memory, address, size); }
    void memoryStore(const Memory* memory, const WorkItem*, size_t address, size_t size, const uint8_t*) override {
        add("write", memory, address, size);
    }
    void memoryStore(const Memory* memory, const WorkGroup*, size_t address, size_t size, const uint8_t*) override {
        add("write", memory, address, size);
    }
    // Every atomic operation loads, so its store is not counted again.
    void memoryAtomicLoad(const Memory* memory, const WorkItem*, AtomicOp, size_t address, size_t size) override {
        add("atomic", memory, address, size);
    }

  private:
    struct Count {
        size_t accesses = 0, bytes = 0;
    };
    std::unordered_map<size_t, size_t> starts;
    std::map<char, Count> counts;

    static bool is_global(const Memory* memory) { return memory->getAddressSpace() == AddrSpaceGlobal; }

    static void note(const Memory* memory, const char* what, size_t bytes) {
        if (!is_global(memory)) return;
        fprintf(shared().events, "%s %zu\n", what, bytes);
        fflush(shared().events);
    }

    void add(const char* operation, const Memory* memory, size_t address, size_t size) {
        if (!is_global(memory) || !memory->isAddressValid(address, size)) return;
        Count& count = counts[operation[0]];
        count = {count.accesses + 1, count.bytes + size};
        fprintf(shared().trace, "%s,0x%zx,%zu\n", operation, starts[memory->extractBuffer(address)] + memory->extractOffset(address), size);
    }
};

}  // namespace

extern "C" bool initializePlugins(Context* context) {
    const std::lock_guard<std::mutex> guard(shared().lock);
    context->registerPlugin(shared().plugins[context] = new Tracer(context));
    return true;
}

extern "C" void releasePlugins(Context* context) {
    const std::lock_guard<std::mutex> guard(shared().lock);
    const std::unique_ptr<Plugin> plugin(std::exchange(shared().plugins[context], nullptr));
    context->unregisterPlugin(plugin.get());
}
