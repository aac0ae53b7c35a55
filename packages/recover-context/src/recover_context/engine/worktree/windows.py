"""What Windows knows about a file, or can do for a process, but Python's `os` module does not offer."""

import os
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

if sys.platform == "win32":
    import _winapi
    import ctypes
    import msvcrt
    from ctypes import wintypes

    _READ_ATTRIBUTES, _DELETE = 0x80, 0x10000
    _SHARE_READ, _SHARE_DELETE, _SHARE_ALL = 1, 4, 7
    _FOLDERS_TOO, _NOT_THROUGH_A_LINK = 0x0200_0000, 0x0020_0000
    _SHARING_VIOLATION = 32
    _BASIC_INFO = 0  # four times, of which the change time is the last, and then the attributes
    _TICKS_BEFORE_1970 = 116_444_736_000_000_000  # Windows counts in 100 ns from the year 1601
    _EXTENDED_LIMITS, _KILL_ON_CLOSE, _MAY_JOIN_A_JOB = 9, 0x2000, 0x101

    # Not `_winapi.CreateFile`, which garbles names that are not ASCII in Python 3.11.
    _kernel = ctypes.WinDLL("kernel32", use_last_error=True)
    _kernel.CreateFileW.restype = ctypes.c_ssize_t
    _kernel.CreateFileW.argtypes = (
        *(wintypes.LPCWSTR, wintypes.DWORD, wintypes.DWORD, wintypes.LPVOID),
        *(wintypes.DWORD, wintypes.DWORD, wintypes.HANDLE),
    )
    _kernel.GetFileInformationByHandleEx.argtypes = (wintypes.HANDLE, ctypes.c_int, wintypes.LPVOID, wintypes.DWORD)
    _kernel.CreateJobObjectW.restype = wintypes.HANDLE
    _kernel.SetInformationJobObject.argtypes = (wintypes.HANDLE, ctypes.c_int, wintypes.LPVOID, wintypes.DWORD)
    _kernel.AssignProcessToJobObject.argtypes = (wintypes.HANDLE, wintypes.HANDLE)

    class _JobLimits(ctypes.Structure):
        """JOBOBJECT_EXTENDED_LIMIT_INFORMATION. Only its flags are used."""

        _fields_ = (
            *(("times", ctypes.c_int64 * 2), ("flags", wintypes.DWORD), ("basic", ctypes.c_size_t * 4)),
            *(("priorities", wintypes.DWORD * 2), ("io", ctypes.c_uint64 * 6), ("memory", ctypes.c_size_t * 4)),
        )

    @contextmanager
    def job_for(pid: int) -> Iterator[None]:
        """Windows kills that process and its descendants when the block ends, or when we die."""
        limits = _JobLimits(flags=_KILL_ON_CLOSE)
        with ExitStack() as handles:
            handles.callback(_winapi.CloseHandle, process := _winapi.OpenProcess(_MAY_JOIN_A_JOB, False, pid))
            if job := _kernel.CreateJobObjectW(None, None):
                handles.callback(_winapi.CloseHandle, job)
            if not (
                _kernel.SetInformationJobObject(job, _EXTENDED_LIMITS, ctypes.byref(limits), ctypes.sizeof(limits))
                and _kernel.AssignProcessToJobObject(job, process)
            ):
                raise ctypes.WinError(ctypes.get_last_error())
            yield

    def _handle(path: bytes, access: int, sharing: int, flags: int) -> int:
        handle: int = _kernel.CreateFileW(os.fsdecode(path), access, sharing, None, _winapi.OPEN_EXISTING, flags, None)
        if handle == -1:
            raise ctypes.WinError(ctypes.get_last_error())
        return handle

    def open_to_read(path: bytes) -> int:
        """A descriptor that, unlike one from `os.open`, lets a running command move or delete the file."""
        return msvcrt.open_osfhandle(_handle(path, _winapi.GENERIC_READ, _SHARE_ALL, 0), os.O_NOINHERIT)

    @contextmanager
    def _opened(path: bytes, access: int, sharing: int) -> Iterator[int]:
        handle = _handle(path, access, sharing, _FOLDERS_TOO | _NOT_THROUGH_A_LINK)
        try:
            yield handle
        finally:
            _winapi.CloseHandle(handle)

    def with_change_time(path: bytes, stat: os.stat_result) -> os.stat_result:
        """`stat`, with `st_ctime_ns` as on POSIX. On Windows, Python puts the time of creation there."""
        info = (ctypes.c_int64 * 5)()
        with suppress(OSError), _opened(path, _READ_ATTRIBUTES, _SHARE_ALL) as handle:
            _kernel.GetFileInformationByHandleEx(handle, _BASIC_INFO, info, ctypes.sizeof(info))
        changed = (info[3] - _TICKS_BEFORE_1970) * 100 if info[3] else stat.st_mtime_ns  # FAT has no change time
        named = {name: getattr(stat, name) for name in ("st_mtime_ns", "st_reparse_tag", "st_file_attributes")}
        return os.stat_result(stat, {**named, "st_ctime_ns": changed})

    def is_in_use(path: bytes) -> bool:
        """Whether a program is writing `path`, or has it open in a way that forbids deleting it."""
        try:
            with _opened(path, _DELETE, _SHARE_READ | _SHARE_DELETE):  # this only asks for the right to delete
                return False
        except OSError as error:
            return error.winerror == _SHARING_VIOLATION
