"""Everything that knows dsh: its events come in, and its conversations are moved. This code is asynchronous.

Each folder imports only those after it: `operations/`, `previewing/`, `reading/`, `recording/`.
"""
