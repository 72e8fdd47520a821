# Works in many kinds of stack, and notes Ruby's own backtrace of each in the file $EXPECTED.
$seconds = 0.03
NOTES = File.open(ENV.fetch("EXPECTED"), "a")
NOTES.sync = true

# A long round counts as a short one: a virtual CPU that was paused took no samples.
def spin
  left = $seconds
  last = Process.clock_gettime(Process::CLOCK_THREAD_CPUTIME_ID)
  while left > 0
    count = 0
    count += 1 while count < 20_000
    now = Process.clock_gettime(Process::CLOCK_THREAD_CPUTIME_ID)
    left -= now - last < 0.002 ? now - last : 0.002
    last = now
  end
end

def witness
  frames = caller_locations.reverse.map do |frame|
    "#{frame.label} #{File.basename(frame.path || "")}:#{frame.lineno}"
  end
  NOTES.puts frames.join(";")
  spin
  1
end

spin
require_relative "cart"

class Probe
  def inspect = witness.to_s
  def method_missing(name) = witness
  def größe = witness

  def matches
    "abc" =~ /b/
    [1].each { witness }
  end

  def recovers
    raise "first"
  rescue RuntimeError
    witness
  end

  def cleans
    raise "second"
  ensure
    witness
  end

  def escapes = proc { witness }

  def descend(depth)
    return witness if depth.zero?
    depth.even? ? descend(depth - 1) : [depth - 1].each { descend(_1) }
  end
end

Shop::Cart.load
Shop::Cart.each_kind
Shop::Cart.new(true) << 1
Shop::Cart.new.tax
Shop::Cart.new.made
Shop::Line.new.price
Class.new { def nameless = witness }.new.nameless
alone = Object.new
def alone.single = witness
alone.single

probe = Probe.new
probe.absent
probe.größe
probe.matches
probe.recovers
probe.cleans rescue nil
probe.escapes.call
$seconds *= 5 # a deep stack is thinned
probe.descend(300)
$seconds /= 5
[[probe]].inspect
[1].each_with_index { witness }
1.times { witness }
"a".gsub(/a/) { witness }

class Probe
  witness
  # Its line table has several blocks.
  class_eval "def long(a)\n#{"a += 1\n" * 300}witness\n#{"a += 1\n" * 50}end", "long.rb"
end
probe.long(0)

Thread.new { witness }.join
Fiber.new { witness }.resume
Enumerator.new { |out| out << witness }.next
Process.wait(fork { Shop::Cart.load })
trap("USR1") { witness }
Process.kill("USR1", $$)
at_exit { witness }
