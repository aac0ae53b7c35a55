// Notes which plugins have failed in this page. dsh drops a component that throws, and tells only the console.

/** @param {DshRecovery.Kit} kit */
export function watchFaults(kit) {
  /** The first error of each plugin. */
  const faults = kit.store(/** @type {Record<string, string>} */ ({}))

  /** @param {string} plugin @param {unknown} error */
  function note(plugin, error) {
    if (plugin in faults.get()) return
    console.error(`dsh-recovery: the UI of ${plugin} failed`, error)
    faults.set({ ...faults.get(), [plugin]: String(error) })
  }

  /** It throws the error on, so that dsh draws its own component in the place of ours. */
  class Witness extends kit.React.Component {
    /** @type {{error: unknown} | null} */
    state = null
    static getDerivedStateFromError = (/** @type {unknown} */ error) => ({ error })
    render() {
      if (!this.state) return this.props.children
      const { error } = this.state
      queueMicrotask(() => note(this.props.plugin, error)) // React forbids changing a store while it draws
      throw error
    }
  }

  /** The kit, with each of the plugin's components watched. @param {string} plugin @returns {DshRecovery.Kit} */
  const kitFor = (plugin) => ({
    ...kit,
    slot: (options, Component) => kit.slot(options, (props) => kit.h(Witness, { plugin }, kit.h(Component, props))),
  })

  return { faults, note, kitFor }
}
