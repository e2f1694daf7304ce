# Evaluates NUL-terminated code blocks from stdin in one shell. snippet_runner.py starts it.
set -euo pipefail
PATH=/dev/null
exec 3>&1 4<&0 >&2 </dev/null

# Sends the exported variables and the arguments to Python, then prints Python's response.
call_python() {
  local name output
  { for name in $(compgen -e); do printf '%s=%s\037' "$name" "${!name}"; done; echo; } >&3
  { printf '%s\037' "$@"; echo; } >&3
  IFS= read -r -d '' output <&4
  printf %s "$output"
}
# PATH is empty, so this receives every command that is not a builtin.
command_not_found_handle() { call_python "$@"; }
source() { call_python source "$@"; }
mkdir() { command -p mkdir "$@"; }

while IFS= read -r -d '' code_block <&4; do
  eval "$code_block"
  call_python :end
done
