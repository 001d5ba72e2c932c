# A pooling's gradient that follows the index which its forward pass saved.
source "$(dirname "$0")/../support/cli.sh"

# In a ramp the last pixel of each window wins. This index names the first of one, and the last of
# the other, so the gradients 5 and 7 go to pixels 0 and 3.
printf '\x00\x03' >index.bin
printf '\x05\x07' >dst_grad.bin
printf '\x05\x00\x00\x07' >named.bin
printf '\x00\x05\x00\x07' >found.bin
for op in 'pool_backward window=2' 'adaptive_pool_backward out=2'; do
    read -ra line <<<"$op src=1x1x4 data=ramp dtype=i8 dst_grad=dst_grad.bin:1x1x2 index=image"
    saved=(saved_index=index.bin:1x1x2 index_dtype=u8)
    expect 0 PASS "$REFOPS" verify "${line[@]}" "${saved[@]}" got.src_grad=named.bin
    expect 1 FAIL "$REFOPS" verify "${line[@]}" "${saved[@]}" got.src_grad=found.bin
    expect 0 PASS "$REFOPS" verify "${line[@]}" saved_index=auto got.src_grad=found.bin
    expect 0 '' "$REFOPS" golden -o "${line[0]}" "${line[@]}" "${saved[@]}"
    expect 0 'format=2 .*saved_index=index.npy' cat "${line[0]}/case.txt"
    expect 0 PASS "$REFOPS" verify "${line[0]}" got.src_grad=named.bin
    expect 0 ' 0 failed' "$REFOPS" check --backend reference "${line[@]}" "${saved[@]}"
done

# The forward folder's index serves as it is, and gives what `auto` gives.
window=(src=2x5x7x3 layout=nhwc window=3 stride=2 pad=1 index=window index_dtype=u8 data=ties)
expect 0 '' "$REFOPS" golden -o forward pool "${window[@]}"
expect 0 '' "$REFOPS" golden -o auto pool_backward "${window[@]}" saved_index=auto
expect 0 '' cmp forward/index.npy auto/index.npy
expect 0 PASS "$REFOPS" verify pool_backward "${window[@]}" saved_index=forward/index.npy \
    got.src_grad=auto/src_grad.npy
expect 0 ' 0 failed' "$REFOPS" check --backend reference pool_backward "${window[@]}" saved_index=auto

printf '\x02\x03' >stray.bin
small=(golden -o refused pool_backward src=1x1x4 window=2 index_dtype=u8)
expect 2 'names none of its pixels' "$REFOPS" "${small[@]}" index=image saved_index=stray.bin:1x1x2
expect 2 'say how it counts' "$REFOPS" "${small[@]}" saved_index=auto
expect 2 'index.*1x2x1' "$REFOPS" "${small[@]}" index=image saved_index=index.bin:1x2x1
expect 2 'it is for pool_backward' "$REFOPS" golden -o refused pool src=1x1x4 window=2 saved_index=auto
finish
