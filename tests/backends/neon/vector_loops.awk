# Reads `objdump -d --no-show-raw-insn` of AArch64 objects, and judges each function whose name
# matches `functions`. It passes if
#   - a loop that calls nothing holds each of the vector instructions that its name calls for, and
#   - no loop holds scalar arithmetic on floats, or stores or sign-extends a single narrow element.
# A loop is the instructions from a backward branch's target to the branch.

function wanted_by(name) {
    if (name ~ /pool_MAX_F16/) return "fcvtl fmax"
    if (name ~ /pool_MAX_F32/) return "fmax"
    if (name ~ /pool_MAX_I8/) return "smax"
    if (name ~ /pool_MAX_U8/) return "umax"
    if (name ~ /pool_AVG_F/) return "fadd fmul"
    if (name ~ /pool_AVG_[IU]8/) return "add sqdmulh"
    if (name ~ /conv_f32|depthwise_f32/) return "fmla"
    if (name ~ /epilogue/) return "fadd fmax"
    if (name ~ /conv_i8_dot/) return "sdot"
    if (name ~ /conv_i8_widening/) return "smull saddlp"
    if (name ~ /requantise/) return "sqrdmulh srshl"
    return "a-rule-for-this-function"
}

function judge(    first, last, i, count, wanted, found, body, fault) {
    if (name !~ functions) return
    count = split(wanted_by(name), wanted, " ")
    for (last = 1; last <= lines; last++) {
        if (op[last] !~ /^(b|b\...|cbn?z|tbn?z)$/ || !(target[last] in line_at)) continue
        first = line_at[target[last]]
        if (first > last) continue
        body = " "
        for (i = first; i <= last; i++) {
            if (op[i] ~ /^blr?$/) fault = "a loop calls a function"
            if (op[i] ~ /^(ldu?rs|stu?r)[bh]$/ ||
                (op[i] ~ /^f(add|sub|mul|div|n?madd|n?msub|max|min|cmp)/ && operand[i] ~ /^[hsd][0-9]/))
                fault = "a loop holds the scalar " op[i]
            if (operand[i] ~ /^v[0-9]+\.(16b|8h|4s|2d)/) body = body op[i] " "
        }
        for (i = 1; i <= count; i++)
            if (index(body, " " wanted[i] " ")) found[i] = 1
    }
    for (i = 1; i <= count; i++)
        if (!fault && !(i in found)) fault = "no loop holds a vector " wanted[i]
    if (fault) {
        print "FAILED: " name ": " fault
        failed++
    } else {
        passed++
    }
}

/^[0-9a-f]+ <.*>:$/ {
    judge()
    name = substr($2, 2, length($2) - 3)
    lines = 0
    split("", line_at)
}

/^ *[0-9a-f]+:\t/ {
    line_at[substr($1, 1, length($1) - 1)] = ++lines
    op[lines] = $2
    operand[lines] = $3
    target[lines] = ""
    for (field = 4; field <= NF; field++)
        if ($field ~ /^</) target[lines] = $(field - 1)
}

END {
    judge()
    print passed + 0 " passed, " failed + 0 " failed, 0 skipped"
    exit failed || !passed
}
