// Sets of goals as text with six goals to a character, which is how `GoalSet::packed` writes them.

const GOALS_PER_CHARACTER = 6;
const EMPTY_CHARACTER = "?".charCodeAt(0);

/**
 * @param {string} packed
 * @param {number} goal
 */
export function packedHas(packed, goal) {
  const index = Math.floor(goal / GOALS_PER_CHARACTER);
  if (index >= packed.length) return false;

  const bits = packed.charCodeAt(index) - EMPTY_CHARACTER;
  return ((bits >> goal % GOALS_PER_CHARACTER) & 1) === 1;
}
