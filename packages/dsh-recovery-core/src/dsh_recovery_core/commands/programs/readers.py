"""Programs that only read, unless an option makes them write."""

import re

from dsh_recovery_core.commands.arguments import Arguments
from dsh_recovery_core.commands.rule import Rule, count, operands
from dsh_recovery_core.commands.words import UNKNOWN

# A call of the shell, or output that may be sent to a file or a command.
_AWK_ESCAPES = re.compile(rf"system|getline|[@{UNKNOWN}]|print.*(?:>(?!=)|(?<!\|)\|(?!\|))", re.DOTALL)
_AWK_STRINGS = re.compile(rf'"(?:[^"\\\n{UNKNOWN}]|\\.)*"')


def _is_plain_awk(arguments: Arguments) -> bool:
    if not arguments.operands or not arguments.has_only("-F -v --field-separator --assign"):
        return False
    script = arguments.operands[0].replace("\\\n", "")
    # A quote in a regular expression or a comment opens no string, so then the strings cannot be set aside.
    if not re.search(r'/[^/\n]*"[^/\n]*/|#', script):
        script = _AWK_STRINGS.sub("", script)
    return len(script) < 4096 and not _AWK_ESCAPES.search(script)


RULES = (
    Rule("tail", when="-f -F --follow", slow=True),
    Rule("sleep, wait, yes, ping", slow=True),
    Rule(
        "cat, tac, head, tail, nl, wc, cut, tr, paste, join, comm, column, fold, fmt, expand, unexpand, rev, od, "
        "hexdump, strings, grep, egrep, fgrep, zgrep, zcat, bzcat, xzcat, zstdcat, diff, cmp, jq, "
        "ls, dir, stat, du, df, pwd, realpath, readlink, basename, dirname, which, whereis, type, locate, "
        "md5, md5sum, sha1sum, sha224sum, sha256sum, sha384sum, sha512sum, shasum, b2sum, cksum, sum, "
        "echo, true, false, :, test, [, expr, seq, bc, numfmt, cal, printenv, whoami, id, groups, uname, arch, "
        "nproc, uptime, free, ps, pgrep, pidof, lsof, netstat, lscpu, lsblk, getconf, getent, locale, tty, sw_vers, "
        "nm, readelf, objdump, otool, size, zipinfo, pdfinfo, tokei, lsattr, getfacl, dig, nslookup, "
        "cd, pushd, popd, dirs, exit, return, break, continue, set, jobs"
    ),
    Rule("printf", when="-v", open=True),
    Rule("printf"),
    Rule("read", valued="-d -n -p -t -u", unsafe=lambda arguments: any(map(str.isupper, arguments.operands))),
    Rule(
        "less, more",
        when=lambda arguments: not any(word.startswith("+") for word in arguments.operands),
        unsafe="-o -O -k --log-file --LOG-FILE",
    ),
    Rule("awk, gawk, mawk, nawk", when=_is_plain_awk, valued="-F -v --field-separator --assign"),
    Rule("rg", valued="-e -g -t -T -A -B -C -m -f -r", unsafe="--pre --hostname-bin"),
    Rule("ag, ack", unsafe="--pager --output --ackrc"),
    Rule("fd, fdfind", valued="-e -t -d -E", unsafe="-x -X --exec --exec-batch"),
    Rule("sort", valued="-k -t -S -T", outputs="-o --output", unsafe="--compress-program"),
    Rule("shuf, iconv, base64", outputs="-o --output"),
    Rule("tree", valued="-L -I -P", outputs="-o", unsafe="-R"),
    Rule("uniq", valued="-f -s -w", targets=operands("write", 1)),
    Rule("xxd", valued="-l -s -c -g -o -n", style="go", targets=operands("write", 1)),
    Rule("file", unsafe="-C --compile"),
    Rule("date", valued="-d -r -I?", unsafe="-s --set"),
    Rule("hostname", when=count(0, 0), unsafe="-F --file"),
    Rule("ss", unsafe="-K --kill -D --diag"),
    Rule(
        "bat, batcat",
        when=lambda arguments: "cache" not in arguments.operands[:1],
        unsafe="--pager --generate-config-file",
    ),
    Rule("eza, exa, lsd"),
    Rule("yq", unsafe="-i --inplace --in-place -s --split-exp --split-exp-file"),
    Rule("docker ps, docker images, docker inspect, docker version, docker info, docker compose ps, podman ps"),
    Rule("docker logs, docker compose logs, kubectl logs", slow=True),
    Rule("json.tool", valued="--indent", targets=operands("write", 1)),
    Rule("systemctl status, systemctl is-active, brew list, apt list, dpkg-query"),
    Rule("dpkg", when=lambda arguments: arguments.has_only("-l -L -s --list --listfiles --status")),
    Rule(
        "kubectl", valued="-n --namespace --context", unsafe="--kubeconfig --log-file --cache-dir", open=True, slow=True
    ),
    Rule("kubectl get, kubectl describe", unsafe="--kubeconfig --log-file --profile --cache-dir"),
)
