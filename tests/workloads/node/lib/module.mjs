export function imported(witness) {
  return witness();
}
