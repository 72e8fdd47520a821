module Shop
  module Taxed
    def tax = witness
  end

  class Cart
    include Taxed

    def self.load = new.total

    def total
      witness
    end

    def <<(item)
      witness
    end

    def initialize(is_seen = false)
      witness if is_seen
    end

    define_method(:made) { witness }

    class << self
      def each_kind
        [1].each do
          [2].map { witness }
        end
      end
    end
  end

  # Its name is not its first variable.
  Line = Class.new do
    @label = "Other".freeze
    def price = witness
  end
end

witness
