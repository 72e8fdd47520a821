'use strict';

function Cart(items) {
  this.items = items;
}

Cart.prototype.total = function (witness) {
  return witness() + this.items;
};

class Till {
  constructor(witness) {
    this.sum = witness();
  }

  static open(witness) {
    return new Till(witness).sum;
  }
}

module.exports = { Cart, Till };
