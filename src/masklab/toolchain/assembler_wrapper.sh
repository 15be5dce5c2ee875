# GCC runs each of its tools as `sh assembler_wrapper.sh PYTHON SCRIPT TOOL ARGUMENT...`.
# Only the assembler goes through macro_lines.py, since Python takes longer to start than they do.
python=$1 script=$2
shift 2
case $1 in
    as | *[/-]as) exec "$python" -IS "$script" "$@" ;;
    *) exec "$@" ;;
esac
