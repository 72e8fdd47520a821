# Compiles, runs and drops numbered classes, and compacts the heap, so that addresses are used again.
ARGV[0].to_i.times do |number|
  eval <<~RUBY, binding, "c#{number}.rb"
    class C#{number}
      def inner#{number}
        count = 0
        count += 1 while count < 30_000
        GC.compact if #{number % 40 == 0}
      end

      def same = inner#{number}
      def self.outer#{number} = [1].each { new.same }
    end
  RUBY
  Object.const_get("C#{number}").send("outer#{number}")
  Object.send(:remove_const, "C#{number}")
end
