# Two repairs for the single-file (PyPI) build of dsh 0.2.1-rc.2. Each acts only where it finds its defect.
# 1. Its web UI does not load, because this row imports a package that is bundled under a sibling.
#    A resolve hook must be in place before the import, which is earlier than any plugin runs.
- id: workspace-controller
  disabled: !!js >-
    (process.pkg && process.getBuiltinModule('node:module').registerHooks({ resolve(name, from, next) {
      try { return next(name, from) } catch (error) {
        if (name !== '@deepseek-ai/dsh-host-directory-picker') throw error;
        return next(name, { ...from, parentURL: next(name + '-browse', from).url })
      } } }), false)
# 2. An open tab goes blank when dsh restarts. Its built-in files are dated anew at each start, so hot reload swaps them all.
- id: client-hmr
  disabled: !!js >-
    Boolean(process.pkg) && process.getBuiltinModule('node:fs').statSync(process.argv[1], { throwIfNoEntry: false })?.mtimeMs
      >= Date.now() - 1000 * process.uptime()
