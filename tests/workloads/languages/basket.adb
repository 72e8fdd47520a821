with Ada.Text_IO;

procedure Basket is
   type Word is mod 2 ** 64;

   package Goods is
      function Fill (Count : Word) return Word with No_Inline;
      function Fill (Count : Integer) return Word with No_Inline;
   end Goods;

   package body Goods is
      function Weigh (Sum, Item : Word) return Word is (Sum * 33 + Sum / 32 + Item) with Inline_Always;

      function Fill (Count : Word) return Word is
         Sum : Word := 0;
      begin
         for Item in 1 .. Count loop
            Sum := Weigh (Sum, Item);
         end loop;
         return Sum;
      end Fill;

      function Fill (Count : Integer) return Word is (Fill (Word (Count)) + 1);
   end Goods;
begin
   Ada.Text_IO.Put_Line (Word'Image (Goods.Fill (Integer'(100_000_000))));
end Basket;
