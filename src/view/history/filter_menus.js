// The menus that choose a service, a container, a process and other labels.

import { byId, element } from '../page/dom.js';

const WORKLOAD_KEYS = ['service', 'container', 'process'];
const CONTAINER_ID_LENGTH = 12;

/**
 * Leaves a menu alone if nothing in it has changed, since it may be open.
 * @param {HTMLSelectElement} menu
 * @param {string[][]} choices values with their texts
 * @param {string} chosen
 */
export function fillMenu(menu, choices, chosen) {
  const key = JSON.stringify(choices);
  if (menu.dataset.choices !== key) {
    menu.dataset.choices = key;
    menu.replaceChildren(...choices.map(([value, text]) => element('option', { value }, text)));
  }
  if (menu.value !== chosen) menu.value = chosen;
}

/**
 * The keys that are worth a menu, each with its values.
 * @param {string[][]} labels keys and values
 * @param {string[]} where
 */
export function listLabels(labels, where) {
  const chosen = where.map((condition) => condition.split(/=(.*)/s).slice(0, 2));
  /** @type {Map<string, Set<string>>} */
  const values = new Map(WORKLOAD_KEYS.map((key) => [key, new Set()]));
  for (const [key, value] of [...labels, ...chosen]) {
    values.set(key, (values.get(key) ?? new Set()).add(value));
  }
  const rank = (/** @type {string} */ key) => (WORKLOAD_KEYS.indexOf(key) + 1 || 9) + key;
  return [...values]
    .filter(([, { size }]) => size)
    .sort(([a], [b]) => rank(a).localeCompare(rank(b)))
    .map(([key, all]) => ({ key, values: [...all].sort((a, b) => a.localeCompare(b)) }));
}

export class FilterMenus {
  /** @param {(where: string[]) => void} onChange */
  constructor(onChange) {
    this.onChange = onChange;
    /** @type {string[]} */
    this.where = [];
    /** @type {Map<string, {field: HTMLElement, menu: HTMLSelectElement}>} */
    this.menus = new Map();
  }

  /** @param {string} key */
  menuOf(key) {
    const known = this.menus.get(key);
    if (known) return known;
    const menu = element('select', { 'aria-label': key });
    menu.addEventListener('change', () => {
      const others = this.where.filter((condition) => !condition.startsWith(`${key}=`));
      this.onChange(menu.value ? [...others, `${key}=${menu.value}`] : others);
    });
    const made = {
      field: element('label', { class: 'field' }, element('span', {}, key), menu),
      menu,
    };
    this.menus.set(key, made);
    return made;
  }

  /**
   * @param {ReturnType<typeof listLabels>} labels
   * @param {string[]} where
   */
  show(labels, where) {
    this.where = where;
    const fields = labels.map(({ key, values }) => {
      const { field, menu } = this.menuOf(key);
      const chosen = where
        .find((condition) => condition.startsWith(`${key}=`))
        ?.slice(key.length + 1);
      const length = key === 'container' ? CONTAINER_ID_LENGTH : Infinity;
      const spell = (/** @type {string} */ value) =>
        /^[0-9a-f]{64}$/.test(value) ? value.slice(0, length) : value;
      fillMenu(menu, [['', 'all'], ...values.map((value) => [value, spell(value)])], chosen ?? '');
      menu.classList.toggle('active', chosen !== undefined);
      return field;
    });
    const box = byId('filters');
    if (
      fields.length !== box.children.length ||
      fields.some((field, i) => field !== box.children[i])
    ) {
      box.replaceChildren(...fields);
    }
  }
}
