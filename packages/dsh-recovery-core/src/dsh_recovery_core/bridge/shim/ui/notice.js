// A line above the composer that says when recovery is not working, and what to do.

const SLOT = 'conversation.input.dock'

/**
 * @param {DshRecovery.Kit} kit @param {DshRecovery.Store<Record<string, string>>} pageFaults the error of each plugin whose UI has failed
 * @param {() => void} onLoaded called once dsh has a place for the notice
 */
export async function showNotice(kit, pageFaults, onLoaded) {
  const { h } = kit
  const t = await kit.words('dsh-recovery')
  kit.style(new URL('./notice.css', import.meta.url))

  function Notice() {
    const status = kit.status.use()
    const failed = Object.entries(pageFaults.use())
    if (!status) return null
    const faults = status.state === 'down' || status.state === 'frozen'
      ? [[t(status.setup ?? status.state), status.detail]]
      : status.plugins.filter(({ problem }) => problem).map(({ name, problem }) => [t('off', { plugin: name }), problem])
    for (const [name, reason] of Object.entries(status.turnedOff)) {
      const [feature, plugin] = name.split(':')
      faults.push([t(`off.${feature}`, { plugin }), reason])
    }
    faults.push(...failed.map(([plugin, error]) => [t('page-fault', { plugin }), error]))
    for (const mistake of status.ignoredSettings ?? []) faults.push([t('setting-ignored'), mistake])
    if (!faults.length) return null
    return h('div', { className: 'dsh-recovery-dock dsh-recovery-notice', role: 'status' },
      ...faults.map(([what, why]) => h('div', null, what, ' ', h('span', { className: 'dsh-recovery-muted' }, why))),
      status.command && h('div', null, t('cure', { command: status.command })))
  }

  kit.ctx.slots.inject(SLOT, () => {
    onLoaded()
    return () => {}
  })
  kit.slot({ name: SLOT, id: 'dsh-recovery-notice', order: 0, locale: 'dsh-recovery' }, Notice)
}
