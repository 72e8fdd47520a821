# Waits in a deep stack, a thread and a fiber. Another thread has ended, and may be kept for reuse.
def descend(depth)
  return descend(depth - 1) if depth > 0
  File.write("parked", "")
  sleep 60
end

def in_thread = sleep(60)
def in_fiber = sleep(60)

waiting = [Thread.new { in_thread }, Thread.new { Fiber.new { in_fiber }.resume }]
Thread.new { nil }.join
Thread.pass until waiting.all?(&:stop?)
descend(5000)
