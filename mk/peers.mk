# oneDNN and XNNPACK as backends: the outside test of the intervals (docs/peers.md).

CI_PACKAGES += libdnnl-dev libxnnpack-dev libcpuinfo-dev libpthreadpool-dev

PEER_PLUGINS := $(BUILD)/plugins/onednn.so $(BUILD)/plugins/xnnpack.so

$(BUILD)/obj/backends/onednn/%.o $(BUILD)/obj/backends/xnnpack/%.o: FILE_CFLAGS += -Ibackends

$(BUILD)/plugins/onednn.so: $(patsubst %.c,$(BUILD)/obj/%.o,$(wildcard backends/onednn/*.c))
$(BUILD)/plugins/onednn.so: PEER_LIBS := -ldnnl
$(BUILD)/plugins/xnnpack.so: $(patsubst %.c,$(BUILD)/obj/%.o,$(wildcard backends/xnnpack/*.c))
$(BUILD)/plugins/xnnpack.so: PEER_LIBS := -lXNNPACK -lcpuinfo
$(PEER_PLUGINS): $(BUILD)/obj/backends/common/staging.o
	@mkdir -p $(@D)
	$(LINK) -shared $^ $(PEER_LIBS) -lm -o $@

.PHONY: peers check-peers
peers: $(PEER_PLUGINS) ## the oneDNN and XNNPACK plug-ins

check-peers: peers $(BUILD)/refops ## compare oneDNN and XNNPACK with the oracle
	@BUILD=$(BUILD) bash tests/backends/peers/check.sh
